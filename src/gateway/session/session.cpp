#include "gateway/session/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "gateway/commands/replies.h"

namespace freshet::gateway {
namespace {

/// What a client may have the gateway hold before Redis has let it in.
constexpr std::size_t kStrangersBytes = 64 * std::size_t{1024};

}  // namespace

Session::Session(WorkerContext& context, std::shared_ptr<Transport> transport, std::optional<model::Level> level,
                 std::function<void(Session*)> on_closed)
    : context_(context),
      transport_(std::move(transport)),
      on_closed_(std::move(on_closed)),
      port_level_(std::move(level)),
      parser_(context.services.options.max_request),
      queue_(*transport_),
      charge_(&context.memory.budget()) {
  freshness = port_level_;
  context_.memory.add(this);
}

void Session::on_data(std::string_view bytes) {
  arrival_ = now();
  if (unparsed_.empty()) {
    start_gets(bytes);
    parse(bytes);
  }
  unparsed_ += bytes;
  advance();
}

void Session::on_end() {
  input_ended_ = true;
  advance();
}

void Session::wind_down() {
  winding_down_ = true;
  advance();
}

bool Session::has_room() const {
  if (!auth_session_) return queue_.request_bytes() + parser_.announced() <= kStrangersBytes;
  return queue_.size() < kDeepestPipeline && queue_.request_bytes() < context_.services.options.max_request;
}

void Session::parse(std::string_view& bytes) {
  try {
    while (!bytes.empty() && last_words_.empty() && has_room()) {
      std::optional<redis::Request> request = parser_.parse(bytes);
      if (!request) continue;
      if (!own_link_ && !head_start_) head_start_ = context_.head_starts.give(context_.commands, *request, arrival_);
      queue_.add(std::move(*request));
    }
  } catch (const FormatError& error) {
    hang_up_after(error_reply(fmt::format("ERR Protocol error: {}", error.what())));
    parser_ = redis::RequestParser(0);
  }
  if (!last_words_.empty()) bytes = {};
}

void Session::hang_up_after(std::string last_words) {
  last_words_ = std::move(last_words);
  input_ended_ = true;
}

void Session::advance() {
  if (closed_ || std::exchange(advancing_, true)) return;
  const std::shared_ptr<Session> keep = shared_from_this();
  if (queue_.running() == 0) stalled_ = false;
  while (!closed_ && !stalled_ && !authenticating_ && !is_opening_ && !winding_down_) {
    if (const redis::Request* request = queue_.next()) {
      stalled_ = !try_start(*request) && !authenticating_ && !is_opening_;
    } else if (!unparsed_.empty() && has_room()) {
      std::string_view rest = unparsed_;
      parse(rest);
      unparsed_.erase(0, unparsed_.size() - rest.size());
      if (unparsed_.empty()) unparsed_.shrink_to_fit();
    } else {
      if (queue_.size() == 0 && !has_room() && last_words_.empty()) authenticate();
      break;
    }
  }
  advancing_ = false;
  keep_to_memory();
  if (closed_) return;
  if (queue_.size() == 0) head_start_.reset();
  transport_->pause_reading(!unparsed_.empty() || !has_room() || winding_down_);
  const bool all_answered = winding_down_ ? queue_.running() == 0 : queue_.size() == 0 && unparsed_.empty();
  if (!input_ended_ && !winding_down_) return;
  if (all_answered) return close();
  if (blocking_ > 0) unblock();
}

// Otherwise Redis would hand the next element to a client that has gone. Only Redis knows if the command is blocked.
void Session::unblock() {
  if (winding_down_ || (queue_.next() == nullptr && unparsed_.empty())) return finish_own_links();
  // The later requests need the link, unless it is.
  if (std::exchange(unblocking_, true)) return;
  context_.loop.after(Millis(100), [self = shared_from_this(), running = queue_.answered()] {
    self->unblocking_ = false;
    if (self->closed_ || self->blocking_ == 0) return;
    self->queue_.answered() == running ? self->finish_own_links() : self->unblock();
  });
}

void Session::finish_own_links() {
  has_left_ = !winding_down_;
  relay_ ? relay_->finish() : own_link_->finish();
}

void Session::note_answer(std::uint64_t request, std::string_view reply) {
  // Redis has dropped a blocked command, and it would have said nothing of that.
  if (has_left_ && is_link_loss(reply)) close();
  if (closed_) return;
  constexpr std::size_t kBytesUnderWay = std::size_t{4} << 20U;
  window_ = std::clamp<std::size_t>(kBytesUnderWay / (reply.size() + 1), 1, std::min(window_ + 1, kDeepestPipeline));
  queue_.answer(request, reply);
}

void Session::go_on() {
  check_output();
  advance();
}

void Session::check_output() {
  const std::size_t most = context_.services.options.max_output;
  if (closed_ || queue_.reply_bytes() <= most) return keep_to_memory();
  log::warning("the gateway hung up on a client that left over {} of replies unread. See max_output.",
               format_bytes(most));
  transport_->close();
  close();
}

std::size_t Session::freeable() const {
  return parser_.held() + unparsed_.size() + queue_.waiting_bytes() + queue_.reply_bytes() +
         (transaction_ ? transaction_->bytes() : 0);
}

void Session::keep_to_memory() {
  if (closed_) return;
  const std::size_t held = freeable();
  show(held);
  // The transport has its own charge.
  charge_.set(held - transport_->unsent() + queue_.request_bytes() - queue_.waiting_bytes());
  if (!context_.memory.budget().is_exceeded() || context_.memory.make_room(held)) return;
  refuse();
}

void Session::refuse() {
  if (closed_) return;
  log::warning("the gateway hung up on a client that held {}, as it is at its max_memory.", format_bytes(freeable()));
  // In the middle of other replies, the error would be taken for one of them.
  if (queue_.reply_bytes() > 0 || queue_.running() > 0) transport_->close();
  last_words_ = context_.memory.refusal();
  close();
}

void Session::close() {
  if (std::exchange(closed_, true)) return;
  const std::shared_ptr<Session> keep = shared_from_this();
  transport_->send(last_words_);
  transport_->close_after_sending();
  close_own_link();
  head_start_.reset();
  parser_ = redis::RequestParser(0);
  std::string().swap(unparsed_);
  queue_.discard();
  // Its running requests keep their memory, and this object, until they are answered.
  charge_.set(queue_.request_bytes());
  context_.memory.remove(this);
  on_closed_(this);
}

}  // namespace freshet::gateway
