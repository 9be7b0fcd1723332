"""Serve the demo with the `pitviper` that is installed beside this Python, and search it both ways."""

import json
import re
import socket
import subprocess
import sys
from pathlib import Path

PITVIPER = Path(sys.executable).with_name("pitviper")
EXAMPLE = "coffee/whole.jpg"
QUERY = f"""<mrml><query-step result-size="3"><user-relevance-element-list>
    <user-relevance-element image-location="http://localhost/images/demo/{EXAMPLE}" user-relevance="1"/>
    </user-relevance-element-list></query-step></mrml>"""

serve = [PITVIPER, "serve", "--demo", "--store", "store", "--mrml-port", "0", "--http-port", "0"]
with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
    try:
        port = next(int(line.rpartition(":")[2]) for line in server.stdout if "MRML" in line)
        with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
            connection.sendall(QUERY.encode())
            served = re.findall(r'/images/demo/([^"]+)"', connection.makefile().read())
    finally:
        server.terminate()

search = [PITVIPER, "search", "demo", "--like", EXAMPLE, "--top", "3", "--store", "store", "--json"]
found = [result["path"] for result in json.loads(subprocess.check_output(search))["results"]]
assert server.returncode == 0
assert found == served, (found, served)
assert found[0] == EXAMPLE, found
assert all(path.startswith("coffee/") for path in found), found
print("found", *found)
