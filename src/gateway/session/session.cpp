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
      queue_(*transport_) {
  freshness = port_level_;
}

void Session::on_data(std::string_view bytes) {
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
      if (std::optional<redis::Request> request = parser_.parse(bytes)) queue_.add(std::move(*request));
    }
  } catch (const FormatError& error) {
    hang_up_after(error_reply(fmt::format("ERR Protocol error: {}", error.what())));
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
  while (!closed_ && !stalled_ && !authenticating_ && !winding_down_) {
    if (const redis::Request* request = queue_.next()) {
      stalled_ = !try_start(*request) && !authenticating_;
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
  if (closed_) return;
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
  relay_ ? relay_->finish() : own_link_->finish();
}

void Session::authenticate() {
  authenticating_ = true;
  context_.authenticator.authenticate(login, {}, [self = shared_from_this()](bool admitted, std::string_view reply) {
    self->authenticating_ = false;
    // Redis has put it out, and would have closed its connection.
    const bool expelled = self->auth_session_ && !reply.starts_with("-ERR");
    if (admitted) {
      self->auth_session_ = self->context_.upstreams.auth_session_for(self->login);
    } else if (!expelled && self->queue_.next() != nullptr) {
      redis::Request refused;
      self->queue_.answer(self->queue_.start(refused, false), reply);
    } else {
      self->hang_up_after(std::string(reply));
      return self->close();
    }
    self->check_output();
    self->advance();
  });
}

Login Session::usable_login() const {
  return is_admitted() ? auth_session_->lend(login) : login;
}

void Session::note_answer(std::uint64_t request, std::string_view reply) {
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
  if (closed_ || queue_.reply_bytes() <= most) return;
  log::warning("the gateway hung up on a client that left over {} of replies unread. See max_output.",
               format_bytes(most));
  transport_->close();
  close();
}

void Session::close() {
  if (std::exchange(closed_, true)) return;
  const std::shared_ptr<Session> keep = shared_from_this();
  transport_->send(last_words_);
  transport_->close_after_sending();
  close_own_link();
  on_closed_(this);
}

void Session::pass(const redis::Request& request, UpstreamConnection::OnFrame on_reply) {
  if (closed_) return on_reply(error_reply("ERR the client has gone"));
  if (is_cluster()) {
    const CommandRole role = context_.commands.find(request.front()).role;
    const bool in_transaction = transaction_ || role == CommandRole::multi;
    const bool is_own =
        own_link_ && (subscriptions_->restricted(login.resp3) || (is_of_connection(role) && !in_transaction));
    if (!is_own) return relay().pass(request, std::move(on_reply));
  }
  has_shared_ = has_shared_ || !own_link_;
  (own_link_ ? *own_link_ : context_.upstreams.shared(login, auth_session_, context_.upstreams.primaries().any()))
      .send(redis::Pipeline().add_all(request).bytes(), std::move(on_reply));
}

ClusterRelay& Session::relay() {
  if (relay_) return *relay_;
  ClusterRelay::Client client{
      .shared_link = [this](const redis::Host& host) -> UpstreamConnection& {
        return context_.upstreams.shared(login, auth_session_, host);
      },
      .open_link = [this](const redis::Host& host) { return context_.upstreams.open(usable_login(), host); },
      .on_state_lost = [this] { close(); }};
  relay_ = std::make_shared<ClusterRelay>(context_, std::move(client));
  return *relay_;
}

void Session::open_own_link() {
  if (own_link_) return;
  own_link_ = context_.upstreams.open(usable_login(), context_.upstreams.primaries().any());
  subscriptions_ = std::make_unique<Subscriptions>();
  own_link_->on_push = [weak = weak_from_this()](std::string_view frame) {
    const std::shared_ptr<Session> self = weak.lock();
    if (!self || !self->subscriptions_->is_push(frame, self->login.resp3)) return false;
    self->queue_.push(frame);
    self->check_output();
    return true;
  };
  // The transaction, the subscriptions and the watched keys have gone with it, as the client must find out.
  own_link_->on_lost = [weak = weak_from_this(), link = own_link_.get()] {
    if (const std::shared_ptr<Session> self = weak.lock(); self && self->own_link_.get() == link) self->close();
  };
}

void Session::close_own_link() {
  if (relay_) std::exchange(relay_, nullptr)->close();
  if (own_link_) std::exchange(own_link_, nullptr)->give_up("the client is done with it");
}

}  // namespace freshet::gateway
