"""Networks that make up for missing data: gaze for any text, and questions for any passage."""
