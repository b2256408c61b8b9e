"""From a camera's picture to the model's frame."""
