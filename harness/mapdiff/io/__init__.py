"""From files and Python values to a Dataset, and back to files.

- `formats` has one module for each format. Each returns `annotations.Annotations`.
- `parsing` turns bytes into text, numbers, tables, JSON and XML, with errors that give the place.
- `metadata` reads what stands beside the boxes: class names, image sizes, splits, a hierarchy.
- `sides` reads the ground truth and the detections, and `joining` makes one Dataset of the two.
- `writing` and `to_coco` go the other way.
"""
