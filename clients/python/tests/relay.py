"""Stands between the client and the gateway, to record commands and to stop answering at a chosen step."""

import contextlib
import socket
import socketserver
import threading


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, gateway_port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.gateway_port = gateway_port
        self.url = f"redis://127.0.0.1:{self.server_address[1]}"
        self.commands = []
        self.clients = []
        #: Called with each command before it is passed on. If it gives False, the command is lost.
        self.on_command = lambda command: True
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def sent(self, name):
        return [command[1:] for command in self.commands if command[0] == f"FRESHET.{name}"]

    def drop_clients(self):
        for client in self.clients:
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.shutdown()
        self.server_close()
        self.drop_clients()


class _Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        relay = self.server
        relay.clients.append(self.connection)
        with socket.create_connection(("127.0.0.1", relay.gateway_port)) as gateway, contextlib.suppress(OSError):
            gateway.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.pass_replies, args=(gateway,), daemon=True).start()
            while request := self.rfile.readline():
                command = []
                for _ in range(int(request[1:])):
                    header = self.rfile.readline()
                    body = self.rfile.read(int(header[1:]) + 2)
                    request += header + body
                    command.append(body[:-2].decode(errors="replace"))
                relay.commands.append(command)
                if relay.on_command(command) is not False:
                    gateway.sendall(request)
            gateway.shutdown(socket.SHUT_RDWR)

    def pass_replies(self, gateway):
        with contextlib.suppress(OSError):
            while data := gateway.recv(65536):
                self.connection.sendall(data)
