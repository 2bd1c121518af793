"""Masks, keypoints and rotated boxes, each as a `mapdiff.data.shapes.Shapes`.

Readers build them with `masks.masks_from`, `keypoints.keypoints_from` and `rotated.quads_from`.
`rotated.corners_of` turns a centre, two sides and an angle into corners. The other modules serve
those three.
"""
