#include "gateway/server.h"

#include <sys/resource.h>

#include <algorithm>
#include <future>
#include <system_error>

#include "base/log.h"
#include "base/text.h"
#include "gateway/io/cores.h"
#include "gateway/preflight.h"
#include "gateway/serving_thread.h"

namespace freshet::gateway {
namespace {

/// Returns how many clients there are descriptors for. One that has its own link needs a second.
std::size_t make_room_for(std::size_t connections, std::size_t threads) {
  const rlim_t others = 380 + Commons::kAwaitedLeases + 20 * threads;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return connections;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 2 * connections + others));
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0) return connections;
  const std::size_t room = limit.rlim_cur - std::min(others, limit.rlim_cur / 2);
  if (room >= connections) return connections;
  log::warning("the gateway takes only {} connections, since this process may open {} files. Raise `ulimit -n`.", room,
               limit.rlim_cur);
  return room;
}

}  // namespace

Server::Server(Services services) : services_(std::move(services)) {
  config::GatewayOptions& options = services_.options;
  const std::size_t count = options.threads ? *options.threads : Cores::find(services_.redis).default_threads();
  options.max_connections = make_room_for(options.max_connections, count);
  commons_ = std::make_unique<Commons>(services_, count, needs_password(options));
  while (threads_.size() < count) {
    ServingThread& thread =
        *threads_.emplace_back(std::make_unique<ServingThread>(services_, *commons_, threads_.empty()));
    thread.context().upstreams.on_new_password = [this, &thread](const Login& login) {
      spread_password(thread, login);
    };
  }
  listen();
  try {
    for (const auto& thread : threads_) thread->start();
  } catch (const std::system_error& error) {
    stop();
    throw Error(
        fmt::format("the gateway cannot start {}: {}. Lower `threads`.", counted(count, "thread"), error.what()));
  }
  log::info("the gateway listens on {}, port {}{}, and has {}", options.listen.host, options.listen.port,
            options.listen.tls_key.empty() ? "" : ", with TLS", counted(count, "thread"));
}

Server::~Server() {
  first().call([this] { first().loop().stop_listening(); });
  const Instant deadline = now() + services_.options.timeout;
  std::vector<std::future<void>> endings;
  endings.reserve(threads_.size());
  for (const auto& thread : threads_) endings.push_back(thread->wind_down(deadline));
  // A loop with no clients left may still have a load that another's are waiting for.
  for (const std::future<void>& ending : endings) ending.wait();
  stop();
}

void Server::stop() {
  for (const auto& thread : threads_) thread->stop();
  commons_->stop();
}

void Server::listen() {
  const config::GatewayOptions& options = services_.options;
  first().loop().listen(options.listen, [this](EventLoop::Accepted connection) { accept(std::move(connection), {}); });
  for (const config::LevelPort& each : options.ports) {
    first().loop().listen({options.listen.host, each.port},
                          [this, &each](EventLoop::Accepted connection) { accept(std::move(connection), each.level); });
  }
}

void Server::reconfigure(const config::GatewayOptions& options) {
  first().call([&] { first().loop().renew_tls(options.listen); });
  services_.memory.set_limit(options.max_memory);
  for (const auto& thread : threads_) thread->reconfigure(options);
}

bool Server::allow_deferring(bool allowed) {
  bool is_deferring = false;
  for (const auto& thread : threads_) is_deferring = thread->allow_deferring(allowed) || is_deferring;
  return is_deferring;
}

void Server::accept(EventLoop::Accepted connection, const std::optional<model::Level>& level) {
  std::size_t clients = 0;
  for (const auto& thread : threads_) clients += thread->clients();
  if (clients < services_.options.max_connections)
    return (*std::ranges::min_element(threads_, {}, &ServingThread::clients))->hand_over(std::move(connection), level);
  if (const std::shared_ptr<Transport> transport = connection(first().loop())) {
    transport->start({});
    transport->send("-ERR max number of clients reached\r\n");
    transport->close_after_sending();
  }
}

void Server::spread_password(const ServingThread& from, const Login& login) {
  for (const auto& thread : threads_) {
    if (thread.get() != &from)
      thread->loop().post([&upstreams = thread->context().upstreams, login] { upstreams.learn_password(login); });
  }
}

}  // namespace freshet::gateway
