name: napari-shapemodel
display_name: Shape model
