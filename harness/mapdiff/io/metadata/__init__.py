"""What stands beside the boxes: class names, image sizes, splits and a class hierarchy."""
