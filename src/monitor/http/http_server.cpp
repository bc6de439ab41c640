#include "monitor/http/http_server.h"

#include <fmt/core.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <cstring>
#include <list>
#include <thread>

#include "base/error.h"
#include "net/address.h"

namespace freshet::monitor {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using ErrorCode = boost::system::error_code;

class HttpServer::Loop {
 public:
  Loop(const Tcp::endpoint& address, HttpHandler handler, const HttpLimits& limits)
      : limits_(limits), handler_(std::move(handler)), listener_(context_, address) {}

  /// Returns the port.
  std::uint16_t start() {
    const std::uint16_t port = listener_.local_endpoint().port();
    accept();
    thread_ = std::jthread([this](const std::stop_token& stop) {
      const std::stop_callback wake(stop, [this] { context_.stop(); });
      thread_stop_ = stop;
      context_.run();
    });
    return port;
  }

 private:
  /// It lasts while a read or a write is under way.
  struct Client {
    Tcp::socket socket;
    asio::steady_timer timer;
    std::string bytes;  ///< The request, and then the response.
  };

  void accept() {
    listener_.async_accept([this](const ErrorCode& error, Tcp::socket socket) {
      if (!error) admit(std::move(socket));
      // With no descriptor to be had, the listener stays ready.
      pause_.expires_after(Millis(error ? 100 : 0));
      pause_.async_wait([this](const ErrorCode&) { accept(); });
    });
  }

  void admit(Tcp::socket socket) {
    const auto client =
        std::make_shared<Client>(Client{std::move(socket), asio::steady_timer(context_, limits_.connection_time)});
    clients_.emplace_back(client);
    client->timer.async_wait([weak = clients_.back()](const ErrorCode&) { hang_up(weak.lock()); });
    asio::async_read_until(client->socket, asio::dynamic_buffer(client->bytes, kLongestRequest), "\r\n\r\n",
                           [this, client](const ErrorCode& error, std::size_t) {
                             if (!error || error == asio::error::not_found) take(client);
                           });
    shed();
  }

  struct Workers {
    std::size_t jobs = 0;
    asio::thread_pool pool{HttpLimits::kWorkers};
  };

  void take(const std::shared_ptr<Client>& client) {
    HttpResponse response = handle_request(client->bytes, handler_);
    if (!response.later) return respond(client, response);
    Workers& workers = response.is_slow ? slow_workers_ : workers_;
    if (workers.jobs == HttpLimits::kMostLater)
      return respond(client, {.status = 503, .body = "Too many questions are waiting.\n", .is_head = response.is_head});
    ++workers.jobs;
    // Only this thread may touch a client, or be the last to let go of one.
    asio::post(workers.pool,
               [this, &workers, waiting = client, later = std::move(response.later), stop = thread_stop_]() mutable {
                 asio::post(context_, [this, &workers, answered = std::move(waiting), answer = later(stop)] {
                   --workers.jobs;
                   respond(answered, answer);
                 });
               });
  }

  void respond(const std::shared_ptr<Client>& client, const HttpResponse& response) {
    client->bytes = response_bytes(response);
    asio::async_write(client->socket, asio::buffer(client->bytes), [client](ErrorCode error, std::size_t) {
      client->bytes = std::string(4096, '\0');
      client->bytes.shrink_to_fit();
      if (!error && !client->socket.shutdown(Tcp::socket::shutdown_send, error)) drain(client);
    });
    shed();
  }

  /// Closing with some of the request unread would reset the connection, and could lose the response.
  static void drain(const std::shared_ptr<Client>& client) {
    client->socket.async_read_some(asio::buffer(client->bytes), [client](const ErrorCode& error, std::size_t) {
      if (!error) drain(client);
    });
  }

  static void hang_up(const std::shared_ptr<Client>& client) {
    ErrorCode ignored;
    if (client) std::ignore = client->socket.close(ignored);
  }

  void shed() {
    std::erase_if(clients_, [](const std::weak_ptr<Client>& client) { return client.expired(); });
    std::size_t held = 0;
    for (const std::weak_ptr<Client>& client : clients_) held += client.lock()->bytes.size();
    while (clients_.size() > limits_.connections || (held > HttpLimits::kUnsentBytes && clients_.size() > 1)) {
      held -= clients_.front().lock()->bytes.size();
      hang_up(clients_.front().lock());
      clients_.pop_front();
    }
  }

  HttpLimits limits_;
  HttpHandler handler_;
  asio::io_context context_;
  Tcp::acceptor listener_;
  asio::steady_timer pause_{context_};
  std::list<std::weak_ptr<Client>> clients_;  ///< The oldest first.
  std::stop_token thread_stop_;
  Workers workers_;
  Workers slow_workers_;
  std::jthread thread_;
};

HttpServer::HttpServer(const std::string& host, std::uint16_t port, HttpHandler handler, const HttpLimits& limits) {
  const net::Address address = net::resolve(host, port, now() + std::chrono::seconds(5)).front();
  Tcp::endpoint endpoint;
  std::memcpy(endpoint.data(), address.get(), address.size);
  try {
    loop_ = std::make_unique<Loop>(endpoint, std::move(handler), limits);
    port_ = loop_->start();
  } catch (const boost::system::system_error& error) {
    throw ConnectionError(fmt::format("cannot serve HTTP on {}, port {}: {}. Change `listen` under [http].", host, port,
                                      error.code().message()));
  }
}

HttpServer::~HttpServer() = default;

}  // namespace freshet::monitor
