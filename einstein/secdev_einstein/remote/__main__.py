"""`python3 -I -S PROGRAMS NAME REQUEST`. It is installed beside the package, not inside it."""

import sys

if __name__ == "__main__":
    protocol = __import__("secdev_remote.protocol", fromlist=["serve_request"])
    program = __import__("secdev_remote." + sys.argv[1], fromlist=["main"])
    sys.exit(protocol.serve_request(program.main, protocol.decode_request(sys.argv[2])))
