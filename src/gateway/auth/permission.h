#pragma once

#include <span>
#include <string>

#include "gateway/commands/plan.h"
#include "redis/resp/resp.h"

namespace freshet::gateway {

// The gateway serves a rule's key under its own login, so it first asks Redis whether the client's user could.

/// Adds those questions.
void add_permission(redis::Pipeline& pipeline, const std::string& user, const redis::Request& request,
                    const RequestPlan& plan);
/// Adds the one question for a GET of `key`.
void add_permission_to_get(redis::Pipeline& pipeline, std::string_view user, std::string_view key);

/// The client's reply if the answers are not all yes; else empty. `is_own_user`: the user is the gateway's too.
std::string permission_refusal(std::span<const redis::Reply> answers, bool is_own_user);

}  // namespace freshet::gateway
