#include <gmock/gmock.h>

#include <array>
#include <functional>
#include <future>

#include "redis/client/connection.h"
#include "sandbox/redis_server.h"
#include "support/labels.h"
#include "support/servers/listener.h"

namespace freshet::redis {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

LABEL_FILE({quick});

/// The message with which connecting fails.
std::string connect_failure(const Endpoint& endpoint, Duration timeout = 60s) {
  try {
    const Connection connection(endpoint, timeout);
  } catch (const ConnectionError& error) {
    return error.what();
  }
  return "connected";
}

/// A server that plays a script to its one client.
class ScriptedRedis {
 public:
  explicit ScriptedRedis(std::function<void(ScriptedRedis&)> script)
      : playing_(std::async(std::launch::async, [this, script = std::move(script)] {
          socket_ = listener_.accept(deadline_);
          script(*this);
        })) {}

  Endpoint endpoint() const { return {.port = listener_.port()}; }

  /// Reads one command, then sends `bytes`.
  void answer(std::string_view bytes) {
    while (!parser_.parse(unread_)) unread_ = socket_->receive(buffer_, deadline_);
    socket_->send(bytes, deadline_);
  }

  void hang_up() { socket_.reset(); }

 private:
  const Instant deadline_ = now() + 120s;
  support::Listener listener_;
  std::optional<net::Socket> socket_;
  RespParser parser_;
  std::array<char, 65536> buffer_{};
  std::string_view unread_;
  std::future<void> playing_;
};

std::string failure_when_greeted_with(std::string_view bytes, const std::string& password = "") {
  const ScriptedRedis server([&](ScriptedRedis& self) { self.answer(bytes); });
  Endpoint endpoint = server.endpoint();
  endpoint.password = password;
  return connect_failure(endpoint);
}

class RedisConnectionTest : public testing::Test {
 protected:
  sandbox::RedisServer server_;
  Connection connection_{Endpoint::parse(server_.url()), 60s};
};

TEST_F(RedisConnectionTest, CarriesAnyBytes) {
  const std::string bytes = "a\r\n\0\xff"s;
  EXPECT_EQ(connection_.call({"SET", bytes, bytes}).text, "OK");
  EXPECT_EQ(connection_.call({"GET", bytes}).text, bytes);
  EXPECT_EQ(connection_.call({"GET", "absent"}), Reply{});
  EXPECT_TRUE(connection_.run({}).empty());
}

TEST_F(RedisConnectionTest, StaysInStepAfterAnErrorReply) {
  Pipeline pipeline;
  pipeline.add({"NOSUCH"}).add({"INCR", "count"});
  const std::vector<Reply> replies = connection_.exchange(pipeline, now() + 60s);
  ASSERT_EQ(replies.size(), 2);
  EXPECT_EQ(replies[0].type, Reply::Type::error);
  EXPECT_EQ(replies[1].integer, 1);

  EXPECT_THAT([&] { connection_.run(pipeline); }, ThrowsMessage<CommandError>(HasSubstr("unknown command")));
  EXPECT_EQ(connection_.call({"GET", "count"}).text, "2");
}

TEST_F(RedisConnectionTest, ReadsVersion3AndTakesNoPushForAReply) {
  EXPECT_EQ(connection_.call({"HELLO", "3"}).type, Reply::Type::map);
  connection_.run(Pipeline().add({"CLIENT", "TRACKING", "ON"}).add({"GET", "key"}).add({"SET", "key", "new"}));
  EXPECT_EQ(connection_.call({"GET", "key"}).text, "new");
}

TEST_F(RedisConnectionTest, SelectsTheDatabase) {
  Connection(Endpoint::parse(server_.url(3)), 60s).call({"SET", "key", "1"});
  EXPECT_THAT(connection_.call({"INFO", "keyspace"}).text, HasSubstr("db3:keys=1"));
  EXPECT_THAT(connect_failure(Endpoint::parse(server_.url(99))), HasSubstr("cannot select database 99"));
}

TEST_F(RedisConnectionTest, LogsInAsAUser) {
  connection_.call({"ACL", "SETUSER", "app", "on", ">secret", "+acl|whoami"});
  Connection app({.port = server_.port(), .user = "app", .password = "secret"}, 60s);
  EXPECT_EQ(app.call({"ACL", "WHOAMI"}).text, "app");
}

TEST_F(RedisConnectionTest, ExplainsEachPasswordProblemWithoutThePassword) {
  EXPECT_THAT(connect_failure({.port = server_.port(), .password = "secret"}),
              AllOf(HasSubstr("has no password"), Not(HasSubstr("secret"))));
  connection_.call({"CONFIG", "SET", "requirepass", "secret"});
  EXPECT_EQ(connect_failure({.port = server_.port(), .password = "secret"}), "connected");
  EXPECT_THAT(connect_failure({.port = server_.port()}), HasSubstr("needs a password"));
  EXPECT_THAT(connect_failure({.port = server_.port(), .database = 1}), HasSubstr("needs a password"));
  EXPECT_THAT(connect_failure({.port = server_.port(), .password = "secreted"}),
              AllOf(HasSubstr("refused the login"), Not(HasSubstr("secret"))));
}

TEST_F(RedisConnectionTest, ExplainsAFullServer) {
  connection_.call({"CONFIG", "SET", "maxclients", "1"});
  EXPECT_THAT(connect_failure(connection_.endpoint()), HasSubstr("too many clients"));
}

TEST_F(RedisConnectionTest, NeverReconnects) {
  server_.kill();
  EXPECT_THAT(connect_failure(connection_.endpoint()),
              HasSubstr(connection_.endpoint().address() + " cannot be reached: Connection refused"));
  server_.start();
  EXPECT_THROW(connection_.call({"PING"}), ConnectionError);
  EXPECT_THROW(connection_.call({"PING"}), ConnectionError);
}

TEST_F(RedisConnectionTest, NeverTakesALateReplyForTheNextOne) {
  server_.signal(SIGSTOP);
  EXPECT_THAT([&] { connection_.exchange(Pipeline().add({"BLPOP", "list", "0"}), now() + 20ms); },
              ThrowsMessage<ConnectionError>(HasSubstr("in time")));
  server_.signal(SIGCONT);
  Connection(connection_.endpoint(), 60s).call({"RPUSH", "list", "late"});
  EXPECT_THAT([&] { connection_.call({"PING"}); }, ThrowsMessage<ConnectionError>(HasSubstr("in time")));
}

TEST(RedisConnectionToMock, ReadsWhileItWrites) {
  // Far more in each direction than the sockets' buffers hold, and the server reads on only once it has written.
  constexpr int kCommands = 48;
  const std::string value(1U << 20U, 'x');
  const ScriptedRedis server([&](ScriptedRedis& self) {
    self.answer("+PONG\r\n");
    for (int count = 0; count < kCommands; ++count) self.answer("$1048576\r\n" + value + "\r\n");
  });
  Pipeline pipeline;
  for (int count = 0; count < kCommands; ++count) pipeline.add({"ECHO", value});
  const std::vector<Reply> replies = Connection(server.endpoint(), 60s).run(pipeline);
  EXPECT_TRUE(replies == std::vector<Reply>(kCommands, {.type = Reply::Type::bulk, .text = value}));
}

TEST(RedisConnectionToMock, ExplainsABadGreeting) {
  EXPECT_THAT(failure_when_greeted_with("-LOADING Redis is loading the dataset in memory\r\n"),
              HasSubstr("still loading"));
  EXPECT_THAT(failure_when_greeted_with("-DENIED Redis is running in protected mode\r\n"),
              HasSubstr("Give it a password"));
  EXPECT_THAT(failure_when_greeted_with("-BUSY Redis is busy running a script\r\n"), HasSubstr("running a script"));
  EXPECT_THAT(failure_when_greeted_with("HTTP/1.1 400 Bad Request\r\n"), HasSubstr("Check that this is a Redis port"));
  EXPECT_THAT(failure_when_greeted_with("+PONG\r\n+PONG\r\n"), HasSubstr("answers nothing"));
}

TEST(RedisConnectionToMock, HidesAPasswordThatTheServerRepeats) {
  for (const char* reply : {"-ERR unknown command 'AUTH', with args beginning with: 'secret'\r\n", ":secret\r\n"}) {
    EXPECT_THAT(failure_when_greeted_with(reply, "secret"), AllOf(HasSubstr("Redis at"), Not(HasSubstr("secret"))));
  }
}

TEST(RedisConnectionToMock, GivesUpOnASilentServer) {
  const support::Listener listener;
  EXPECT_THAT(connect_failure({.port = listener.port()}, 20ms), HasSubstr("no answer in time"));
}

TEST(RedisConnectionToMock, FailsOnAReplyThatIsCutOff) {
  const ScriptedRedis server([](ScriptedRedis& self) {
    self.answer("+PONG\r\n");
    self.answer("$10\r\nhalf");
    self.hang_up();
  });
  Connection connection(server.endpoint(), 60s);
  EXPECT_THAT([&] { connection.call({"GET", "key"}); }, ThrowsMessage<ConnectionError>(HasSubstr("closed")));
}

}  // namespace
}  // namespace freshet::redis
