"""Stands between the client and the gateway, to record commands and to stop answering at a chosen step."""

import contextlib
import socket
import socketserver
import threading


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, gateway_port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.gateway_port = gateway_port
        self.url = f"redis://127.0.0.1:{self.server_address[1]}"
        self.commands = []
        self.clients = []
        #: Called with each command before it is passed on. If it gives False, the command is lost.
        self.on_command = lambda command: True
        #: By a command's name, the bytes to pass on in its place
        self.replacements = {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def sent(self, name):
        return [command[1:] for command in self.commands if command[0] == f"FRESHET.{name}"]

    def hold(self, name, until):
        """Keeps one command back until another has come. Gives the event of that."""
        has_come = threading.Event()

        def on_command(command):
            if command[0] == f"FRESHET.{until}":
                has_come.set()
            if command[0] == f"FRESHET.{name}":
                has_come.wait(60)

        self.on_command = on_command
        return has_come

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
                    gateway.sendall(relay.replacements.get(command[0], request))
            gateway.shutdown(socket.SHUT_RDWR)

    def pass_replies(self, gateway):
        with contextlib.suppress(OSError):
            while data := gateway.recv(65536):
                self.connection.sendall(data)
