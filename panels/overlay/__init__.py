"""What is drawn in the viewport: outlines and handles."""
