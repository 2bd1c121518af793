"""Masks, keypoints and rotated boxes, each as the core's Shapes."""
