#pragma once

#include <memory>

#include "db/write_session.h"

namespace freshet::mysql {

/// Throws ConnectionError.
std::unique_ptr<db::WriteSession> open_write_session(const db::WriteSessionOptions& options);

}  // namespace freshet::mysql
