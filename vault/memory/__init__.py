"""What a project should always remember."""
