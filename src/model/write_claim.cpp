#include "model/write_claim.h"

namespace freshet::model {
namespace {

/// Whether the count can be believed, which says that no earlier miss is left for this write to answer.
bool answers_later_miss(const WriteClaim& claim, const WriteCircumstances& circumstances) {
  if (circumstances.last_read == LastRead::earlier) return false;
  if (circumstances.loss == Loss::none || claim.counted_since <= circumstances.window_start) return true;
  return circumstances.loss == Loss::reset && circumstances.last_read == LastRead::later_miss;
}

}  // namespace

WriteSource judge_write(const WriteClaim& claim, const WriteCircumstances& circumstances) {
  switch (claim.standing) {
    case Standing::unasked:
      return circumstances.changed ? WriteSource::refused : WriteSource::own;
    case Standing::unchanged:
      return circumstances.changed ? WriteSource::loaded : WriteSource::own;
    case Standing::answer:
    case Standing::repeated:
      if (circumstances.changed)
        return answers_later_miss(claim, circumstances) ? WriteSource::loaded : WriteSource::refused;
      // The open miss is someone else's, unless a pool has carried the answer on another connection.
      return circumstances.last_read == LastRead::earlier && claim.exists ? WriteSource::doubtful : WriteSource::loaded;
    case Standing::continued:
      return WriteSource::loaded;
    default:
      return WriteSource::refused;
  }
}

}  // namespace freshet::model
