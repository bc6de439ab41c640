#include "gateway/writes/write_behind_appender.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "gateway/commands/replies.h"
#include "model/guard.h"
#include "redis/store/commands.h"
#include "write_behind/durability.h"

namespace freshet::gateway {
namespace {

// Redis serves nobody else during one script.
constexpr std::size_t kMostDeferredTogether = 64;

constexpr Millis kDurabilityLife{100};

/// The reply to the writes that a WAIT was for; empty if enough replicas have them.
std::string shortfall_in(const redis::Reply& reply, std::uint32_t wanted) {
  const bool failed = reply.type == redis::Reply::Type::error;
  if (!failed && reply.integer >= wanted) return {};
  return error_reply(
      fmt::format("NOREPLICAS {}. It will reach SQL unless Redis fails over first.",
                  failed ? fmt::format("no replica is known to have the write, since WAIT failed ({})", reply.text)
                         : fmt::format("only {} of {} have the write", reply.integer, counted(wanted, "replica"))));
}

}  // namespace

std::shared_ptr<WriteBehindAppender> WriteBehindAppender::open(const Services& services, EventLoop& loop,
                                                               std::shared_ptr<UpstreamConnection> link) {
  auto appender = std::make_shared<WriteBehindAppender>(services, loop, std::move(link));
  appender->link_->ask(redis::Pipeline().add({"INFO", "server"}), [appender](std::span<redis::Reply> replies) {
    appender->run_ = redis::info_field(replies.front().text, "run_id");
    // To take one server for two costs only a row in SQL.
    if (appender->run_.empty()) appender->run_ = model::new_lease();
  });
  return appender;
}

void WriteBehindAppender::defer(std::span<const cache::RoutedWrite> writes, Done done) {
  if (unsent_.empty()) loop_.post([self = shared_from_this()] { self->send(); });
  redis::BacklogKeys::Request& request = unsent_.emplace_back();
  for (const cache::RoutedWrite& each : writes) request.push_back(&each.write);
  unsent_done_.push_back(std::move(done));
  if (unsent_.size() == kMostDeferredTogether) send();
}

void WriteBehindAppender::review() {
  if (std::exchange(reviewing_, true)) return;
  redis::Pipeline questions;
  redis::Durability::add_questions(questions);
  link_->ask(questions, [self = shared_from_this()](std::span<redis::Reply> replies) {
    self->reviewed(replies);
    self->append_unsent();
  });
}

void WriteBehindAppender::reviewed(std::span<const redis::Reply> replies) {
  reviewing_ = false;
  refusal_ = first_error(replies);
  if (!refusal_.empty()) return;
  next_review_ = now() + kDurabilityLife;
  const redis::Durability durability = redis::Durability::read(replies);
  awaits_replicas_ = write_behind::replicas_to_await(services_.options, durability) > 0;
  const std::string problem = write_behind::durability_problem(services_.options, durability);
  if (problem.empty()) return;
  refusal_ = error_reply("ERR " + problem);
  report_(Error(problem));
}

void WriteBehindAppender::send() {
  if (!unsent_.empty()) now() < next_review_ ? append_unsent() : review();
}

void WriteBehindAppender::append_unsent() {
  const std::vector<redis::BacklogKeys::Request> requests = std::exchange(unsent_, {});
  std::vector<Done> waiting = std::exchange(unsent_done_, {});
  for (std::size_t first = 0; first < requests.size(); first += kMostDeferredTogether) {
    const std::size_t count = std::min(kMostDeferredTogether, requests.size() - first);
    const std::span<Done> done = std::span(waiting).subspan(first, count);
    append(std::span(requests).subspan(first, count),
           {std::make_move_iterator(done.begin()), std::make_move_iterator(done.end())});
  }
}

void WriteBehindAppender::append(std::span<const redis::BacklogKeys::Request> requests, std::vector<Done> waiting) {
  if (!refusal_.empty()) {
    for (const Done& done : waiting) done(refusal_, {});
    return;
  }
  if (const std::string obstacle = services_.flush_worker->obstacle(); !obstacle.empty()) {
    return appended(waiting, {{{.type = redis::Reply::Type::error, .text = "ERR " + obstacle}}});
  }
  redis::Pipeline pipeline;
  keys_.add_defer(pipeline, requests, {.run = run_, .most_bytes = services_.options.max_backlog});
  link_->ask(pipeline, [self = shared_from_this(), waiting = std::move(waiting)](
                           std::span<redis::Reply> replies) mutable { self->appended(waiting, replies); });
  link_->flush();
}

void WriteBehindAppender::appended(std::vector<Done>& waiting, std::span<const redis::Reply> replies) {
  const std::string error = first_error(replies);
  if (error.empty()) services_.flush_worker->bell().note_write();
  for (std::size_t index = 0; index < waiting.size(); ++index) {
    if (!error.empty()) {
      waiting[index](error, {});
    } else if (const std::string& id = redis::element(replies.front(), index).text; id.empty()) {
      waiting[index](error_reply("OOM the write-behind backlog is full. See `freshet status`, or raise max_backlog."),
                     {});
    } else if (!awaits_replicas_) {
      waiting[index]({}, model::EntryId::parse(id));
    } else {
      unreplicated_.emplace_back(std::move(waiting[index]), model::EntryId::parse(id));
    }
  }
  wait_for_replicas();
}

// One WAIT covers all that the link has sent before it.
void WriteBehindAppender::wait_for_replicas() {
  if (unreplicated_.empty() || std::exchange(waiting_, true)) return;
  // These writes were taken on the strength of a replica, even if that has gone since.
  const std::uint32_t wanted = services_.options.wait_replicas.value_or(1);
  link_->ask(
      redis::Pipeline().add({"WAIT", std::to_string(wanted), "1000"}),
      [self = shared_from_this(), wanted, writes = std::exchange(unreplicated_, {})](std::span<redis::Reply> replies) {
        const std::string error = shortfall_in(replies.front(), wanted);
        for (const auto& [done, id] : writes) done(error, id);
        self->waiting_ = false;
        self->wait_for_replicas();
      });
}

}  // namespace freshet::gateway
