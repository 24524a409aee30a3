"""The pipeline as a picture: one model, drawn as text and as a web page."""
