#include "gateway/server.h"

#include <sys/resource.h>

#include <algorithm>
#include <future>

#include "base/log.h"
#include "gateway/preflight.h"
#include "gateway/session/session.h"

namespace freshet::gateway {
namespace {

/// Returns how many clients there are descriptors for. One that has its own link needs a second.
std::size_t make_room_for(std::size_t connections) {
  constexpr rlim_t kOtherDescriptors = 400;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return connections;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 2 * connections + kOtherDescriptors));
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0) return connections;
  const std::size_t room = limit.rlim_cur - std::min(kOtherDescriptors, limit.rlim_cur / 2);
  if (room >= connections) return connections;
  log::warning("the gateway takes only {} connections, since this process may open {} files. Raise `ulimit -n`.", room,
               limit.rlim_cur);
  return room;
}

}  // namespace

Server::Server(Services services) : services_(std::move(services)), loop_(EventLoop::make(services_.memory)) {
  config::GatewayOptions& options = services_.options;
  options.max_connections = make_room_for(options.max_connections);
  context_ = std::make_unique<WorkerContext>(services_, *loop_, needs_password(options));
  loop_->listen(options.listen, [this](const std::shared_ptr<Transport>& transport) { accept(transport, {}); });
  for (const config::LevelPort& each : options.ports) {
    loop_->listen({options.listen.host, each.port},
                  [this, &each](const std::shared_ptr<Transport>& transport) { accept(transport, each.level); });
  }
  tick();
  if (services_.redis.topology) watch_primaries();
  thread_ = std::thread([this] {
    loop_->run();
    for (const auto& [address, session] : std::unordered_map(sessions_)) session->close();
  });
  log::info("the gateway listens on {}, port {}{}", options.listen.host, options.listen.port,
            options.listen.tls_key.empty() ? "" : ", with TLS");
}

Server::~Server() {
  loop_->post([this] { wind_down(); });
  thread_.join();
}

template <class Work>
auto Server::on_loop(Work work) {
  const auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
  auto result = task->get_future();
  loop_->post([task] { (*task)(); });
  return result.get();
}

void Server::reconfigure(const config::GatewayOptions& options) {
  on_loop([&] {
    loop_->renew_tls(options.listen);
    services_.memory.set_limit(options.max_memory);
    services_.options.max_backlog = options.max_backlog;
    services_.options.wait_replicas = options.wait_replicas;
    services_.options.allow_volatile_backlog = options.allow_volatile_backlog;
  });
}

bool Server::allow_deferring(bool allowed) {
  return on_loop([&] {
    context_->writes.allow_deferring(allowed);
    if (allowed) {
      for (const auto& [address, session] : std::unordered_map(sessions_)) session->advance();
    }
    return context_->writes.is_deferring();
  });
}

void Server::accept(const std::shared_ptr<Transport>& transport, const std::optional<model::Level>& level) {
  if (sessions_.size() >= services_.options.max_connections) {
    transport->start({});
    transport->send("-ERR max number of clients reached\r\n");
    transport->close_after_sending();
    return;
  }
  const auto session =
      std::make_shared<Session>(*context_, transport, level, [this](Session* closed) { sessions_.erase(closed); });
  sessions_.emplace(session.get(), session);
  transport->start(session);
}

void Server::tick() {
  context_->upstreams.watch();
  context_->authenticator.watch();
  context_->memory.review();
  if (!context_->command_table.is_loaded())
    context_->command_table.load(context_->upstreams.outages().live_host(true), [](std::string_view) {});
  const std::shared_ptr<const rules::Rules> rules = services_.routes.rules();
  context_->changes.keep_up(rules::longest_fill_without_load(*rules));
  if (std::ranges::any_of(*rules, [](const rules::Rule& rule) { return rule.load.has_value(); }))
    context_->rights.refresh();
  loop_->after(std::chrono::seconds(1), [this] { tick(); });
}

void Server::watch_primaries() {
  context_->upstreams.leave_deposed();
  loop_->after(Millis(50), [this] { watch_primaries(); });
}

void Server::wind_down() {
  loop_->stop_listening();
  std::vector<std::shared_ptr<Transport>> streams;
  for (const auto& [address, session] : std::unordered_map(sessions_)) {
    streams.push_back(session->transport());
    session->wind_down();
  }
  stop_once_sent(std::move(streams), now() + services_.options.timeout);
}

void Server::stop_once_sent(std::vector<std::shared_ptr<Transport>> streams, Instant deadline) {
  const bool sent = sessions_.empty() && std::ranges::none_of(streams, &Transport::unsent);
  if (sent || now() >= deadline) return loop_->stop();
  loop_->after(Millis(10), [this, streams = std::move(streams), deadline]() mutable {
    stop_once_sent(std::move(streams), deadline);
  });
}

}  // namespace freshet::gateway
