#include "gateway/serving_thread.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

namespace freshet::gateway {
namespace {

Services with_own_counters(const Services& services) {
  Services own = services;
  own.stats = services.stats.get().add_branch();
  return own;
}

}  // namespace

ServingThread::ServingThread(const Services& services, Commons& commons, bool is_first)
    : services_(with_own_counters(services)),
      is_first_(is_first),
      loop_(EventLoop::make(services.memory)),
      context_(services_, *loop_, commons) {}

void ServingThread::start() {
  thread_ = std::thread([this] {
    pthread_setname_np(pthread_self(), "gateway");
    tick();
    if (services_.redis.topology) watch_primaries();
    loop_->run();
    for (const auto& [address, session] : std::unordered_map(sessions_)) session->close();
  });
}

void ServingThread::stop() {
  loop_->stop();
  if (thread_.joinable()) thread_.join();
}

void ServingThread::hand_over(EventLoop::Accepted connection, std::optional<model::Level> level) {
  ++clients_;
  loop_->post([this, connection = std::move(connection), level = std::move(level)] {
    const std::shared_ptr<Transport> transport = connection(*loop_);
    if (!transport) {
      --clients_;
      return;
    }
    const auto session = std::make_shared<Session>(context_, transport, level, [this](Session* closed) {
      sessions_.erase(closed);
      --clients_;
    });
    sessions_.emplace(session.get(), session);
    transport->start(session);
  });
}

void ServingThread::reconfigure(const config::GatewayOptions& options) {
  call([&] {
    services_.options.max_backlog = options.max_backlog;
    services_.options.wait_replicas = options.wait_replicas;
    services_.options.allow_volatile_backlog = options.allow_volatile_backlog;
  });
}

bool ServingThread::allow_deferring(bool allowed) {
  return call([&] {
    context_.writes.allow_deferring(allowed);
    if (allowed) {
      for (const auto& [address, session] : std::unordered_map(sessions_)) session->advance();
    }
    return context_.writes.is_deferring();
  });
}

void ServingThread::tick() {
  using enum RememberedRights::Whom;
  context_.upstreams.watch();
  context_.authenticator.watch();
  context_.memory.review();
  if (!context_.command_table.is_loaded())
    context_.command_table.load(context_.upstreams.outages().live_host(true), [](std::string_view) {});
  const std::shared_ptr<const rules::Rules> rules = services_.routes.rules();
  context_.changes.keep_up(rules::longest_fill_without_load(*rules));
  if (std::ranges::any_of(*rules, [](const rules::Rule& rule) { return rule.load.has_value(); }))
    context_.rights.refresh(context_.upstreams, is_first_ ? everyone : newcomers);
  loop_->after(std::chrono::seconds(1), [this] { tick(); });
}

void ServingThread::watch_primaries() {
  context_.upstreams.leave_deposed();
  loop_->after(Millis(50), [this] { watch_primaries(); });
}

std::future<void> ServingThread::wind_down(Instant deadline) {
  std::future<void> result = wound_down_.get_future();
  loop_->post([this, deadline] {
    Streams streams;
    for (const auto& [address, session] : std::unordered_map(sessions_)) {
      streams.push_back(session->transport());
      session->wind_down();
    }
    await_sent(std::move(streams), deadline);
  });
  return result;
}

void ServingThread::await_sent(Streams streams, Instant deadline) {
  const bool sent = sessions_.empty() && std::ranges::none_of(streams, &Transport::unsent);
  if (sent || now() >= deadline) return wound_down_.set_value();
  loop_->after(Millis(10),
               [this, streams = std::move(streams), deadline]() mutable { await_sent(std::move(streams), deadline); });
}

}  // namespace freshet::gateway
