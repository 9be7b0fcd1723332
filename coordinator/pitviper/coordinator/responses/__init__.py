"""What a response says of its images, and the cursor by which a search goes on."""
