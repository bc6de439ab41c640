// What a Reads::Request does once its keys have been read: it opens misses, lends, and replies.

#include "gateway/commands/replies.h"
#include "gateway/reads/read_replies.h"
#include "gateway/reads/read_request.h"
#include "model/guard.h"
#include "redis/store/commands.h"
#include "redis/store/misses.h"

namespace freshet::gateway {

void Reads::Request::count_unanswered(const Wanted& key) const {
  ++(key.result.cached ? tally(key.rule()).bypasses : tally(key.rule()).misses);
}

void Reads::Request::open_misses() {
  redis::Pipeline pipeline;
  std::vector<std::size_t> missed;
  for (std::size_t index = 0; index < wanted_.size(); ++index) {
    const Wanted& key = wanted_[index];
    const std::optional<model::Value>& value = key.result.value;
    const std::optional<model::Origin>& cached = key.result.cached;
    if (value && key.rule().is_cache_aside()) call_.caller->notes.hit(keys_[index]);
    if (value) continue;
    count_unanswered(key);
    if (key.rule().write) continue;
    redis::add_miss(pipeline, keys_[index], key.rule().fill_window, !on_screened_,
                    cached ? std::optional(cached->time) : std::nullopt);
    missed.push_back(index);
  }
  if (missed.empty()) return pass_others();
  reads_.upstreams_.writing().ask(pipeline, [self = shared_from_this(), missed](std::span<redis::Reply> replies) {
    self->misses_opened(missed, replies);
  });
}

void Reads::Request::misses_opened(const std::vector<std::size_t>& missed, std::span<redis::Reply> replies) {
  if (const std::string error = first_other_error(replies); !error.empty()) return fail(error);
  redis::Pipeline blind;
  for (std::size_t place = 0; place < missed.size(); ++place) {
    const std::string_view key = keys_[missed[place]];
    const Millis window = wanted_[missed[place]].rule().fill_window;
    if (is_about_slot(replies[place])) redis::add_blind_miss(blind, key, window);
    if (replies[place].type == redis::Reply::Type::bulk) call_.caller->notes.missed(key, replies[place].text, window);
  }
  if (plan_.role == CommandRole::get && replies.front().type == redis::Reply::Type::integer) return fail(kWrongType);
  if (blind.commands() == 0) return pass_others();
  reads_.upstreams_.writing().ask(blind, [self = shared_from_this()](std::span<redis::Reply> counted) {
    const std::string error = first_error(counted);
    error.empty() ? self->pass_others() : self->fail(error);
  });
}

void Reads::Request::end_screening() const {
  std::vector<std::string> hidden;
  for (std::size_t index = 0; index < wanted_.size(); ++index) {
    if (wanted_[index].result.cached && !wanted_[index].result.value) hidden.emplace_back(keys_[index]);
  }
  on_screened_({}, hidden);
}

void Reads::Request::pass_others() {
  if (on_screened_) return end_screening();
  if (!plan_.is_mixed()) return finish({});
  redis::Request others{"MGET"};
  for (const KeyArgument& key : plan_.keys) {
    if (!key.match) others.push_back(call_.request[key.place]);
  }
  call_.caller->pass(others, [self = shared_from_this(), count = others.size() - 1](std::string_view reply) {
    const auto elements = redis::elements_of(reply);
    elements && elements->size() == count ? self->finish(*elements) : self->call_.answer(reply);
  });
}

const model::Value& Reads::Request::value_of_key(std::size_t key) const {
  static const model::Value none;
  const std::size_t index = wanted_of_key_[key];
  return index == kNotWanted || !wanted_[index].result.value ? none : *wanted_[index].result.value;
}

void Reads::Request::finish(const std::vector<std::string_view>& others) const {
  const bool resp3 = call_.caller->login.resp3;
  const std::size_t most = reads_.services_.options.max_output;
  if (plan_.role != CommandRole::mget)
    return call_.answer(single_key_reply(plan_.role, call_.request, value_of_key(0), resp3, most));
  std::string reply;
  redis::append_header(reply, '*', plan_.keys.size());
  auto other = others.begin();
  for (std::size_t key = 0; key < plan_.keys.size(); ++key) {
    if (reply.size() > most) return call_.answer(redis::too_long_reply(most));
    if (plan_.keys[key].match) {
      append_value(reply, value_of_key(key), resp3);
    } else {
      reply += *other++;
    }
  }
  reply.size() > most ? call_.answer(redis::too_long_reply(most)) : call_.answer(reply);
}

void Reads::Request::lease() {
  if (wanted_.front().result.value) return finish({});
  count_unanswered(wanted_.front());
  const auto reply = std::make_shared<std::string>();
  const auto work = [this, reply](Instant) {
    const Wanted& key = wanted_.front();
    const std::string token = model::dated_lease(key.evidence->time);
    const reader::Loan loan = reads_.services_.cache.string_reader().lend(keys_.front(), token, key.level,
                                                                          key.rule().fill_window, key.result.cached);
    *reply = loan == reader::Loan::granted ? lease_reply(token)
             : loan == reader::Loan::busy  ? wait_reply()
                                           : std::string(kWrongType);
  };
  reads_.lookers_.run(call_.caller.get(), work, [self = shared_from_this(), reply](std::string_view error) {
    self->call_.answer(error.empty() ? *reply : error);
  });
}

}  // namespace freshet::gateway
