"""knock.py CA|- TOKEN_FILE|- SERVICE... prints, as JSON, how each service answers.

A service is an HTTPS URL, or HOST:PORT/SERVICE/METHOD for gRPC. With no CA it speaks plain text.
"""

import http.client
import json
import socket
import ssl
import sys
from pathlib import Path
from urllib.parse import urlsplit

import grpc

NAME, SECONDS = "greenroom", 60


def knock_http(url, ca, headers):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=SECONDS)
    try:
        if ca:
            plain = socket.create_connection((parts.hostname, parts.port), SECONDS)
            context = ssl.create_default_context(cafile=ca)
            connection.sock = context.wrap_socket(plain, server_hostname=NAME)
        connection.request("GET", parts.path, headers=headers)
        return connection.getresponse().status
    except ssl.SSLCertVerificationError:
        return "untrusted"
    except (ConnectionResetError, BrokenPipeError, http.client.HTTPException):
        return "hung up"


def knock_grpc(service, ca, headers):
    address, _, method = service.partition("/")
    if ca:
        trust = grpc.ssl_channel_credentials(Path(ca).read_bytes())
        channel = grpc.secure_channel(address, trust, [("grpc.ssl_target_name_override", NAME)])
    else:
        channel = grpc.insecure_channel(address)
    messages = [] if ".Replay/" in method or ".Relay/" in method else [b""]
    with channel:
        call = channel.stream_stream(f"/{method}")
        try:
            list(call(iter(messages), metadata=list(headers.items()), timeout=SECONDS))
        except grpc.RpcError as error:
            untrusted = "certificate verify failed" in error.details()
            return "untrusted" if untrusted else error.code().name
    return "OK"


if __name__ == "__main__":
    ca, token = (None if word == "-" else word for word in sys.argv[1:3])
    headers = {"authorization": f"Bearer {Path(token).read_text().strip()}"} if token else {}
    knocks = {name: knock_http if "://" in name else knock_grpc for name in sys.argv[3:]}
    print(json.dumps({name: knock(name, ca, headers) for name, knock in knocks.items()}))
