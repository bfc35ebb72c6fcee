"""Writes the kernel traces of a client and a server into a folder, and prints when the client
waited. The thread is 7 on both."""
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "tests/integration"))
from tcp_traces import MS, US, Host, chat, deliver, packet  # noqa: E402

client, server = Host("client"), Host("server")
chat(client, server, start=-3000 * MS)
client.switch(-MS, 0, 7)
server.switch(-2 * MS, 0, 7)
server.switch(-MS, 7, 0)
deliver(client, server, 0, packet(5), wakes=7)
client.switch(10 * US, 7, 0)
deliver(server, client, 4500 * US, packet(9), wakes=7)
server.switch(4510 * US, 7, 0)
client.switch(9 * MS, 7, 0)
for host in client, server:
    host.write(Path(sys.argv[1]))
print(client.own(0), client.own(5 * MS))
