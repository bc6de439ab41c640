#pragma once

#include "model/level.h"

namespace freshet::reader {

enum class Decision {
  hit,
  lease,           ///< Load it, and store it.
  await_fill,      ///< Another reader is loading a value that will do.
  await_follower,  ///< The watermark is about to vouch for it, or it is about to go.
  bypass,          ///< Load it, and store nothing.
};

/// What a read at `level` does about `key`, which it has seen no earlier than `evidence`. One that `loads` nothing
/// renews no value either.
inline Decision decide(const model::Level& level, const model::Evidence& evidence, std::string_view key,
                       const model::Seen& seen, bool loads) {
  using State = model::Seen::State;
  if (seen.state == State::empty)
    return !evidence.parsed || is_followed(level, evidence) ? Decision::lease : Decision::bypass;

  const model::Verdict verdict = judge(level, evidence, key, seen.origin);
  if (verdict == model::Verdict::fresh) return seen.state == State::cached ? Decision::hit : Decision::await_fill;
  if (loads && level.renews() && is_followed(level, evidence))
    return seen.lease.empty() ? Decision::lease : Decision::await_fill;
  return verdict == model::Verdict::soon ? Decision::await_follower : Decision::bypass;
}

}  // namespace freshet::reader
