"""The intersector, boxes, clipping, views and rays."""
