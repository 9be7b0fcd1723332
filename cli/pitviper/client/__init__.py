"""A client of the HTTP API. It loads none of the server's libraries.

>>> with Client("http://127.0.0.1:8080") as client:
...     results = client.search("photos", like="bus.jpg")
...     better = results.refine(like=results[1], unlike=results[4])
"""

from pitviper.client.browsing import Display
from pitviper.client.client import Client
from pitviper.client.examples import Example, Picture
from pitviper.client.images import Image, Result
from pitviper.client.results import Results
from pitviper.errors import PitviperError

__all__ = ["Client", "Display", "Example", "Image", "Picture", "PitviperError", "Result", "Results"]
