"""Runs `act` beside the mock of GitHub: offline_act.py STATE_FILE ACT [ARGUMENT...]

At every start, `act` opens a socket towards a public address to learn its own. So this must be
started in a new network namespace, and it refuses to go on if there is any interface but loopback.
"""

import fcntl
import socket
import struct
import subprocess
import sys
import threading

import mock_github

SIOCSIFFLAGS, IFF_UP = 0x8914, 1

interfaces = [name for _, name in socket.if_nameindex()]
if interfaces != ["lo"]:
    sys.exit(f"act may run only where there is loopback alone, and here there is {interfaces}")
with socket.socket() as control:
    fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))

server, address = mock_github.listen(sys.argv[1])
threading.Thread(target=server.serve_forever, daemon=True).start()
sys.exit(subprocess.run([*sys.argv[2:], "--env", f"HTTP_PROXY={address}"]).returncode)
