from .agreement import observer_study as observer_study
from .analyses import align as align
from .analyses import check_quality as check_quality
from .analyses import fit as fit
from .analyses import fit_appearance as fit_appearance
from .analyses import leave_one_out as leave_one_out
from .comparing import anova as anova
from .dataset import Dataset as Dataset
from .document import Document as Document
from .file_document import FileDocument as FileDocument
from .files import read as read
from .files import write as write
from .study_document import StudyDocument as StudyDocument


from .sharing import pseudonymise as pseudonymise
