#include "gateway/memo/memo_commands.h"

#include "base/text.h"
#include "gateway/auth/permission.h"
#include "gateway/commands/levels.h"
#include "gateway/commands/replies.h"
#include "gateway/memo/memo_service.h"

namespace freshet::gateway {
namespace {

std::string tagged_reply(std::string_view tag, std::optional<std::string_view> text = std::nullopt) {
  std::string reply = text ? "*2\r\n" : "*1\r\n";
  redis::append_bulk(reply, tag);
  if (text) redis::append_bulk(reply, *text);
  return reply;
}

/// Returns a reply that refuses `request`, or else fills in `question`.
std::string read_question(const redis::Request& request, memo::Memoizer::Question& question) {
  constexpr std::size_t kLongestFunctionName = 1024;
  question.name = request[1];
  if (question.name.size() > kLongestFunctionName)
    return error_reply(fmt::format(
        "ERR a cached function's name may have {} bytes. Put a digest of its arguments in it.", kLongestFunctionName));
  for (std::size_t next = 2; next < request.size();) {
    const std::string word = upper_case(request[next]);
    const std::size_t count = word == "LATEST" || word == "EVENTUAL" ? 1 : 2;
    const bool is_whole = next + count <= request.size();
    const auto level = is_whole ? read_level(std::span(request).subspan(next, count)) : std::nullopt;
    if (level) {
      question.level = *level;
    } else if (is_whole && word == "PARENT") {
      question.parent = request[next + 1];
    } else if (is_whole && word == "SESSION") {
      question.session = request[next + 1];
    } else if (word == "WITHIN" || word == "AFTER") {
      return error_reply("ERR " + level_problem(std::span(request).subspan(next, is_whole ? count : 1)));
    } else {
      return error_reply(fmt::format(
          "ERR cannot read {}. After the name, FRESHET.MEMO takes PARENT TOKEN, SESSION TEXT and a level: {}",
          quoted(request[next]), kLevelWords));
    }
    next += count;
  }
  return {};
}

std::string reply_to_look_up(const memo::Memoizer::Answer& answer) {
  if (answer.kind == memo::Memoizer::Answer::Kind::wait) return wait_reply();
  return tagged_reply(answer.kind == memo::Memoizer::Answer::Kind::hit ? "hit" : "lease", answer.text);
}

}  // namespace

void MemoCommands::serve(CommandRole role, Call call) {
  if (services_.memo == nullptr || services_.memo->ttl.load() == Millis(0))
    return call.answer(error_reply(
        R"(ERR cached functions are off. Add [memo] with tables = ["*"] to Freshet's config, and run `freshet setup`.)"));
  if (call.caller->login.database != services_.redis.database)
    return call.answer(error_reply(
        fmt::format("ERR cached functions are in Redis's database {}. Select that.", services_.redis.database)));
  const auto shared = std::make_shared<Call>(std::move(call));
  if (role == CommandRole::memo) return look_up(shared);
  if (role == CommandRole::memo_store) return store(shared);
  run(shared, [role, &request = shared->request](memo::Memoizer& memoizer, const std::string& user) {
    if (role == CommandRole::memo_reads) {
      const std::optional<memo::Untracked> why =
          memoizer.reads(request[1], user, request[2], std::span(request).subspan(3));
      return why ? tagged_reply("untracked", why->what()) : tagged_reply("tracked");
    }
    role == CommandRole::memo_snapshot ? memoizer.snapshot(request[1], user) : memoizer.abandon(request[1], user);
    return std::string(kOk);
  });
}

void MemoCommands::run(const SharedCall& call, std::function<std::string(memo::Memoizer&, const std::string&)> work) {
  const auto reply = std::make_shared<std::string>();
  workers_.run(
      call->caller.get(),
      [this, reply, user = call->caller->login.user, work = std::move(work)](Instant) {
        *reply = work(services_.memo->memoizer(), user);
      },
      [call, reply](std::string_view error) { call->answer(error.empty() ? *reply : error); });
}

void MemoCommands::ask_rights(const Call& call, const std::string& name, OnRights then) {
  const std::string& user = call.caller->login.user;
  // Whoever can log in as the gateway can do all that it does.
  if (user == upstreams_.own_login().user) return then({}, {});
  redis::Pipeline pipeline;
  add_permission_to_get(pipeline, user, name);
  pipeline.add({"ACL", "DRYRUN", user, "SET", name, ""});
  upstreams_.reading().ask(pipeline, [then = std::move(then)](std::span<redis::Reply> replies) {
    then(permission_refusal(replies.first(1), false), permission_refusal(replies.last(1), false));
  });
}

void MemoCommands::look_up(const SharedCall& call) {
  memo::Memoizer::Question question{.user = call->caller->login.user};
  if (const std::string refusal = read_question(call->request, question); !refusal.empty())
    return call->answer(refusal);
  ask_rights(*call, question.name, [this, call, question](const std::string& read, const std::string& store) mutable {
    if (!read.empty()) return call->answer(read);
    question.may_store = store.empty();
    run(call, [question = std::move(question)](memo::Memoizer& memoizer, const std::string&) {
      return reply_to_look_up(memoizer.look_up(question));
    });
  });
}

void MemoCommands::store(const SharedCall& call) {
  constexpr Millis kLongestTtl = std::chrono::days(3650);
  const redis::Request& request = call->request;
  const Millis ttl = request.size() == 3 ? std::min(services_.memo->ttl.load(), kLongestTtl)
                                         : Millis(parse_integer<Millis::rep>(request[3]).value_or(0));
  if (request.size() > 4 || ttl <= Millis(0) || ttl > kLongestTtl)
    return call->answer(
        error_reply("ERR FRESHET.STORE takes a token, a value, and perhaps its TTL: from 1 ms to ten years"));
  const std::optional<std::string> name = services_.memo->memoizer().name_of(request[1], call->caller->login.user);
  if (!name) return call->answer(integer_reply(0));
  ask_rights(*call, *name, [this, call, ttl](const std::string&, const std::string& refusal) {
    run(call, [&sent = call->request, ttl, refusal](memo::Memoizer& memoizer, const std::string& user) {
      if (refusal.empty()) return integer_reply(memoizer.store(sent[1], user, std::move(sent[2]), ttl) ? 1 : 0);
      memoizer.abandon(sent[1], user);
      return refusal;
    });
  });
}

}  // namespace freshet::gateway
