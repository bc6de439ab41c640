#include "gateway/cache_aside/key_guard.h"

#include <algorithm>
#include <map>

#include "base/log.h"
#include "gateway/commands/replies.h"
#include "model/guard.h"

namespace freshet::gateway {

using model::Standing;
using model::WriteSource;

KeyGuard::KeyGuard(const Context& context, std::shared_ptr<Caller> caller, std::vector<Access> accesses)
    : context_(context), caller_(std::move(caller)) {
  for (Access& access : accesses) {
    const rules::Rule& rule = access.rule();
    redis::WriteEnd end{.effect = access.effect.value_or(Access::Effect::expire),
                        .ttl = reader::jittered(rule.ttl),
                        .window = rule.fill_window};
    places_[access.key] = keys_.size();
    keys_.push_back({std::move(access), std::move(end)});
  }
}

void KeyGuard::begin(Then then) {
  std::vector<Reads::Screened> reads;
  for (const Key& key : keys_) {
    if (key.access.read) reads.push_back({{key.access.route, key.access.key}, *key.access.read});
  }
  if (reads.empty()) return claim(std::move(then));
  context_.reads.screen(caller_, std::move(reads),
                        [self = shared_from_this(), then](std::string_view error, std::span<const std::string> hidden) {
                          for (const std::string& key : hidden) self->keys_[self->places_.at(key)].hidden = true;
                          error.empty() ? self->claim(then) : then(error);
                        });
}

void KeyGuard::claim(Then then) {
  struct Share {
    redis::Pipeline pipeline;
    std::vector<Key*> keys;
    std::vector<redis::Reply> replies;
  };
  struct Claiming {
    std::shared_ptr<const redis::Layout> layout;
    std::map<const redis::Node*, Share> shares;
    std::size_t unanswered = 0;
    std::string error;
    Then then;
  };

  const auto all = std::make_shared<Claiming>(Claiming{context_.upstreams.primaries().layout()});
  for (Key& key : keys_) {
    const Access& access = key.access;
    if (!access.adds()) continue;
    Share& share = all->shares[&all->layout->node_for(access.key)];
    redis::add_write_begin(share.pipeline, access.key,
                           {.window = key.end.window,
                            .may_answer = access.may_answer,
                            .partial = access.is_part && access.effect == Access::Effect::change,
                            .begins_fill = caller_->notes.owes_answer(access.key),
                            .follows_hit = caller_->notes.has_hit(access.key),
                            .continues = caller_->notes.filling(access.key),
                            .digest = access.digest});
    share.keys.push_back(&key);
  }
  if (all->shares.empty()) return then({});
  all->unanswered = all->shares.size();
  all->then = std::move(then);

  for (auto& entry : all->shares) {
    const redis::Node& node = *entry.first;
    Share& share = entry.second;
    const auto judge = [self = shared_from_this(), all, &share](const ChangeLists::Shard& shard) {
      if (all->error.empty()) all->error = first_other_error(share.replies);
      for (std::size_t index = 0; all->error.empty() && index < share.keys.size(); ++index)
        self->take_claim(*share.keys[index], share.replies[index], shard);
      if (--all->unanswered > 0) return;
      all->error.empty() ? self->check_with_database(all->then) : all->then(all->error);
    };
    context_.upstreams.writing().to(node.host)->ask(share.pipeline, [all, &share](std::span<redis::Reply> replies) {
      share.replies.assign(replies.begin(), replies.end());
    });
    context_.changes.read(node, [judge, &share](const ChangeLists::Shard& shard) {
      // The look has gone over a new link, and overtaken the news that the claims' was lost.
      share.replies.resize(share.keys.size(),
                           {.type = redis::Reply::Type::error, .text = "ERR the gateway lost Redis"});
      judge(shard);
    });
  }
}

void KeyGuard::take_claim(Key& key, const redis::Reply& reply, const ChangeLists::Shard& shard) {
  const Access& access = key.access;
  redis::WriteEnd& end = key.end;
  key.moving = is_about_slot(reply);
  if (key.moving) {
    context_.upstreams.primaries().doubt();
    end.source = WriteSource::refused;
    return;
  }
  end.claim = redis::write_claim_in(reply);
  const Standing standing = end.claim.standing;
  model::WriteCircumstances circumstances = shard.circumstances(access.key, end.window);
  if (access.may_answer && standing != Standing::continued && standing != Standing::torn)
    circumstances.last_read = caller_->notes.answer(access.key, end.claim.witness, access.is_part);
  const bool followed = model::is_followed(access.route->at({}), shard.evidence());
  end.source = followed ? model::judge_write(end.claim, circumstances) : WriteSource::refused;
  key.changed = circumstances.changed;
  key.was_forestalled = standing == Standing::unasked && circumstances.last_read == model::LastRead::later_miss;
  end.basis = shard.evidence().basis();
  end.lingers = circumstances.changed && circumstances.loss != model::Loss::none;
}

void KeyGuard::check_with_database(Then then) {
  const auto needs_database = [](const Key& key) {
    if (!key.access.may_answer || key.end.source == WriteSource::refused) return false;
    return key.access.route->folds() || (key.end.source == WriteSource::loaded && key.end.claim.deletes > 0);
  };
  const auto decided = [self = shared_from_this(), then = std::move(then)](std::string_view error) {
    for (Key& key : self->keys_) {
      key.lost = key.end.source == WriteSource::refused;
      const Standing standing = key.end.claim.standing;
      if (!key.lost || !key.access.is_part || standing == Standing::torn) continue;
      // One that answers a miss is known to be a fill, and has all of the window for its other parts.
      key.end.tear = standing == Standing::unasked ? redis::fill_pause(key.end.window) : key.end.window;
    }
    then(error);
  };
  if (std::ranges::none_of(keys_, needs_database)) return decided({});
  const auto check = [this, needs_database](Instant deadline) {
    for (Key& key : keys_) {
      if (needs_database(key)) key.end.source = ask_database(key, deadline);
    }
  };
  context_.lookers.run(caller_.get(), check, decided);
}

WriteSource KeyGuard::ask_database(const Key& key, Instant deadline) const {
  cache::ReadThroughCache& cache = context_.services.cache;
  const rules::Route& route = *key.access.route;
  const std::string_view name = key.access.key;
  WriteSource source = key.end.source;
  try {
    // An application deletes a key when it has changed the row, or when it lets go of a lock. If it was the first,
    // the follower now removes the witness. With no follower to ask, what could be a lock must still be had.
    if (source == WriteSource::loaded && key.end.claim.deletes > 0 && !cache.catch_up(name)) {
      if (key.changed || key.access.effect != Access::Effect::create) return WriteSource::refused;
      source = WriteSource::doubtful;
    }
    if (!route.folds()) return source;
    const bool is_row = source == WriteSource::loaded && !route.is_doubtful(name);
    const bool spelled_well = is_row ? cache.spelled_as_stored(route, {&name, 1}, deadline).front()
                                     : !cache.spelled_otherwise(route, name, deadline);
    return spelled_well ? source : WriteSource::refused;
  } catch (const Error& error) {
    log::debug("storing nothing, since the database does not answer: {}", error.what());
    return WriteSource::refused;
  }
}

bool KeyGuard::hides(const std::string& key) const {
  const auto found = places_.find(key);
  return found != places_.end() && keys_[found->second].hidden;
}

bool KeyGuard::refuses(const std::string& key) const {
  const auto found = places_.find(key);
  return found != places_.end() && keys_[found->second].lost;
}

std::vector<std::string> KeyGuard::refused_keys() const {
  std::vector<std::string> refused;
  for (const Key& key : keys_) {
    if (key.lost) refused.push_back(key.access.key);
  }
  return refused;
}

bool KeyGuard::has_moving_key() const {
  return std::ranges::any_of(keys_, &Key::moving);
}

bool KeyGuard::adds() const {
  return std::ranges::any_of(keys_, [](const Key& key) { return key.access.adds(); });
}

void KeyGuard::withhold() {
  for (Key& key : keys_) {
    // Otherwise a fill of several commands would lack this one.
    const bool is_torn = key.access.is_part && key.end.claim.standing != Standing::unasked;
    const bool drops = key.lost && (is_torn || key.was_forestalled);
    // Against a value that stays, it would have lost in any case.
    key.counts = drops || key.access.effect != Access::Effect::create || !key.end.claim.exists;
    if (!drops) key.end = {.window = key.end.window, .tear = key.end.tear, .lingers = key.end.lingers};
  }
}

std::vector<redis::Request> KeyGuard::erasures() const {
  std::vector<redis::Request> commands;
  for (const Key& key : keys_) {
    if (key.access.effect == Access::Effect::erase) commands.push_back(write_end_command(key.access.key, key.end));
  }
  return commands;
}

std::vector<redis::Request> KeyGuard::endings() const {
  std::vector<redis::Request> commands;
  for (const Key& key : keys_) {
    if (key.has_ending()) commands.push_back(write_end_command(key.access.key, key.end));
  }
  return commands;
}

void KeyGuard::finish(Key& key, bool kept) {
  key.lost = key.lost || !kept;
  const Standing standing = key.end.claim.standing;
  if (key.lost) {
    if (key.counts) ++context_.services.tally(key.access.rule()).refused_fills;
  } else if (standing == Standing::answer || standing == Standing::continued) {
    caller_->notes.filled(key.access.key, key.end.claim.witness, redis::fill_pause(key.end.window));
  }
}

bool KeyGuard::take_endings(std::span<const std::string_view> replies) {
  const auto ran = [](std::string_view reply) { return reply.starts_with(':'); };
  if (std::ssize(replies) != std::ranges::count_if(keys_, &Key::has_ending) || !std::ranges::all_of(replies, ran))
    return false;
  auto reply = replies.begin();
  for (Key& key : keys_) {
    if (key.has_ending()) finish(key, *reply++ == integer_reply(1));
  }
  return true;
}

void KeyGuard::run(const std::vector<redis::Request>& commands, UpstreamConnection::OnReplies on_replies) const {
  if (commands.empty()) return on_replies({});
  redis::Pipeline pipeline;
  for (const redis::Request& command : commands) pipeline.add_all(command);
  context_.upstreams.writing().ask(pipeline, std::move(on_replies));
}

void KeyGuard::unlink(const std::vector<std::string>& keys, Then then) const {
  std::vector<redis::Request> commands;
  commands.reserve(keys.size());
  for (const std::string& key : keys) commands.push_back({"UNLINK", key});
  run(commands, [then = std::move(then)](std::span<redis::Reply> replies) { then(first_error(replies)); });
}

// While a slot moves, a key and its guard may be on two nodes, and only commands of one key get through.

void KeyGuard::erase(Then then) {
  run(erasures(), [self = shared_from_this(), then = std::move(then)](std::span<redis::Reply> replies) {
    if (const std::string error = first_other_error(replies); !error.empty()) return then(error);
    std::vector<std::string> guards;
    auto reply = replies.begin();
    for (const Key& key : self->keys_) {
      if (key.access.effect == Access::Effect::erase && is_about_slot(*reply++))
        guards.push_back(model::guard_key(key.access.key));
    }
    self->unlink(guards, then);
  });
}

void KeyGuard::end(Then then) {
  run(endings(), [self = shared_from_this(), then = std::move(then)](std::span<redis::Reply> replies) {
    std::vector<std::string> unguarded;
    auto reply = replies.begin();
    for (Key& key : self->keys_) {
      if (!key.has_ending()) continue;
      const bool failed = reply->type == redis::Reply::Type::error && key.end.effect >= Access::Effect::change;
      if (failed) unguarded.push_back(key.access.key);
      self->finish(key, reply->type == redis::Reply::Type::error ? !failed : reply->integer == 1);
      ++reply;
    }
    self->unlink(unguarded, then);
  });
}

}  // namespace freshet::gateway
