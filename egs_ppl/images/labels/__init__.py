"""Read the target's pixels from LabelMe XML, COCO JSON or label images."""

from egs_ppl.images.labels.collection import Classes, LabelledPhotographs, read_labelled, read_labels_for

__all__ = ["Classes", "LabelledPhotographs", "read_labelled", "read_labels_for"]
