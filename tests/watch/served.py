"""Reads what a process serves over HTTP."""

import json
import re
import urllib.parse
import urllib.request

from driver import PATIENCE, wait_for


def printed(process, pattern):
    """The pattern's first group, once the process has printed it."""

    def search():
        assert process.poll() is None, process.output()
        return re.search(pattern, process.output())

    return wait_for(search)[1]


def dashboard_url(process):
    return printed(process, r"Dashboard: (\S+)\n").rstrip("/") + "/"


def get_json(url, **query):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    suffix = f"?{urllib.parse.urlencode(query)}" if query else ""
    with opener.open(url + suffix, timeout=PATIENCE) as response:
        return json.load(response)
