#include "gateway/io/event_loop.h"

#include <fmt/core.h>

#include <list>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "gateway/io/asio_transport.h"
#include "net/descriptor.h"

namespace freshet::gateway {
namespace {

Tcp::endpoint listening_address(asio::io_context& context, const std::string& host, std::uint16_t port) {
  ErrorCode error;
  const auto found = Tcp::resolver(context).resolve(host, std::to_string(port), Tcp::resolver::numeric_service, error);
  if (error)
    throw ConnectionError(fmt::format("cannot listen on {}: {}. Correct `listen`.", quoted(host), error.message()));
  return found.begin()->endpoint();
}

std::shared_ptr<asio::ssl::context> tls_context(const config::Listen& where) {
  if (where.tls_certificate.empty()) return nullptr;
  asio::ssl::context context(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  // Otherwise OpenSSL would ask at the terminal.
  context.set_password_callback([](std::size_t, asio::ssl::context::password_purpose) { return std::string(); });
  ErrorCode error;
  if (context.use_certificate_chain_file(where.tls_certificate, error)) {
    throw ConfigError(fmt::format("cannot use {} as tls_certificate: {}. Name a PEM file.",
                                  quoted(where.tls_certificate), error.message()));
  }
  if (context.use_private_key_file(where.tls_key, asio::ssl::context::pem, error) ||
      SSL_CTX_check_private_key(context.native_handle()) != 1) {
    throw ConfigError(
        fmt::format("cannot use {} as tls_key. Name a PEM file with the certificate's key, and no passphrase.",
                    quoted(where.tls_key)));
  }
  return std::make_shared<asio::ssl::context>(std::move(context));
}

class AsioLoop final : public EventLoop {
 public:
  explicit AsioLoop(MemoryBudget& budget) : budget_(budget) {}

  void run() override {
    const auto keep = asio::make_work_guard(context_);
    context_.run();
  }

  void stop() override { context_.stop(); }
  void post(Task task) override { asio::post(context_, std::move(task)); }

  void after(Duration delay, Task task) override {
    auto timer = std::make_shared<asio::steady_timer>(context_, delay);
    timer->async_wait([timer, task = std::move(task)](const ErrorCode&) { task(); });
  }

  std::shared_ptr<Transport> connect(const std::string& host, std::uint16_t port, const net::TlsClient* tls) override {
    const auto open = [this, host, port](TcpSocket& socket, const std::function<void(const ErrorCode&)>& done) {
      const auto resolved = [&socket, done](const ErrorCode& error, const Tcp::resolver::results_type& found) {
        if (error) return done(error);
        asio::async_connect(socket, found, [done](const ErrorCode& failure, const Tcp::endpoint&) { done(failure); });
      };
      resolver_.async_resolve(host, std::to_string(port), Tcp::resolver::numeric_service, resolved);
    };
    if (tls == nullptr) return std::make_shared<AsioTransport<TcpSocket>>(TcpSocket(context_), budget_, open);
    const auto open_secure = [open](TlsSocket& socket, const std::function<void(const ErrorCode&)>& done) {
      open(socket.next_layer(), [&socket, done](const ErrorCode& error) {
        error ? done(error) : socket.async_handshake(TlsSocket::client, done);
      });
    };
    return std::make_shared<AsioTransport<TlsSocket>>(TlsSocket(TcpSocket(context_), tls->session_for(host).release()),
                                                      budget_, open_secure);
  }

  void listen(const config::Listen& where, OnAccept on_accept) override {
    if (listeners_.empty()) tls_ = tls_context(where);
    const Tcp::endpoint address = listening_address(context_, where.host, where.port);
    try {
      listeners_.push_back({Acceptor(context_, address), address.protocol(), std::move(on_accept)});
    } catch (const boost::system::system_error& error) {
      throw ConnectionError(fmt::format("cannot listen on {}:{}: {}. Stop what has the port, or change `listen`.",
                                        where.host, where.port, error.code().message()));
    }
    accept(listeners_.back());
  }

  void renew_tls(const config::Listen& where) override { tls_ = tls_context(where); }

  void stop_listening() override {
    for (Listener& listener : listeners_) listener.acceptor.close();
  }

 private:
  using Acceptor = asio::basic_socket_acceptor<Tcp, asio::io_context::executor_type>;

  struct Listener {
    Acceptor acceptor;
    Tcp protocol;
    OnAccept on_accept;
  };

  void accept(Listener& listener) {
    if (!listener.acceptor.is_open()) return;
    listener.acceptor.async_accept([this, &listener](const ErrorCode& error, TcpSocket socket) {
      if (error == asio::error::operation_aborted) return;
      if (error) {
        log::warning("the gateway cannot take a connection: {}", error.message());
        after(Millis(500), [this, &listener] { accept(listener); });
        return;
      }
      listener.on_accept([descriptor = std::make_shared<net::Descriptor>(socket.release()),
                          protocol = listener.protocol, tls = tls_](EventLoop& loop) {
        return dynamic_cast<AsioLoop&>(loop).adopt(*descriptor, protocol, tls.get());
      });
      accept(listener);
    });
  }

  std::shared_ptr<Transport> adopt(net::Descriptor& descriptor, const Tcp& protocol, asio::ssl::context* tls) {
    TcpSocket socket(context_);
    if (ErrorCode error; socket.assign(protocol, descriptor.get(), error)) {
      log::warning("the gateway cannot take a connection: {}", error.message());
      return nullptr;
    }
    descriptor.release();
    if (tls == nullptr)
      return std::make_shared<AsioTransport<TcpSocket>>(std::move(socket), budget_,
                                                        [](TcpSocket&, const auto& done) { done({}); });
    return std::make_shared<AsioTransport<TlsSocket>>(
        TlsSocket(std::move(socket), *tls), budget_,
        [](TlsSocket& stream, const auto& done) { stream.async_handshake(TlsSocket::server, done); });
  }

  MemoryBudget& budget_;
  std::shared_ptr<asio::ssl::context> tls_;  ///< One for all loops, so that a client can resume its session on any.
  asio::io_context context_{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};  ///< Sockets are for one thread alone.
  Tcp::resolver resolver_{context_};
  std::list<Listener> listeners_;
};

}  // namespace

std::unique_ptr<EventLoop> EventLoop::make(MemoryBudget& budget) {
  return std::make_unique<AsioLoop>(budget);
}

bool is_loopback(const std::string& host) {
  asio::io_context context;
  return listening_address(context, host, 0).address().is_loopback();
}

void check_tls(const config::Listen& where) {
  tls_context(where);
}

}  // namespace freshet::gateway
