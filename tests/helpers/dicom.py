"""Synthetic DICOM files."""

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

DEEP = (np.arange(24 * 32).reshape(24, 32) * 5).astype(np.uint16)


PATIENT = "Secret^Name"


def dicom(path, pixels=DEEP, syntax=uid.ExplicitVRLittleEndian, frame=None, preamble=True, **tags):
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    data.SOPClassUID = uid.ComputedRadiographyImageStorage
    data.PatientName = data.PatientID = PATIENT
    colour = pixels.dtype == np.uint8 and pixels.ndim == 3
    data.set_pixel_data(pixels, "RGB" if colour else "MONOCHROME2", 12 if pixels.itemsize == 2 else 8)
    data.file_meta.TransferSyntaxUID = syntax
    if frame is not None:
        data.PixelData = encapsulate([bytes(frame)])
    for name, value in tags.items():
        setattr(data, name, value)
    if not preamble:
        del data.file_meta
    data.save_as(path, enforce_file_format=preamble, implicit_vr=syntax == uid.ImplicitVRLittleEndian)
    return path
