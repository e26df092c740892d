"""The study of cars and pedestrians in CamVid, run as `python -m inference.photographs`."""
