#include "monitor/http/http_server.h"

#include <gmock/gmock.h>

#include "support/gateway/http_client.h"
#include "support/labels.h"

namespace freshet::support {
namespace {

LABEL_FILE({quick});

constexpr std::size_t kHugeAnswer = std::size_t{24} << 20U;

monitor::HttpResponse echo_request(const monitor::HttpRequest& request) {
  if (request.path == "/fail") throw Error("as was asked");
  if (request.path == "/huge") return {.body = std::string(kHugeAnswer, 'x')};
  const auto key = request.query.find("key");
  return {.body = key == request.query.end() ? request.path : key->second};
}

monitor::HttpServer echo_server(const monitor::HttpLimits& limits = {.connection_time = 10 * kPatience}) {
  return {"127.0.0.1", 0, echo_request, limits};
}

TEST(HttpServer, AnswersOnlyWhatIsWellFormedAndChangesNothing) {
  const monitor::HttpServer server = echo_server();
  const auto answer_to = [&server](const std::string& request) { return http_exchange(server.port(), request); };
  EXPECT_EQ(http_get(server.port(), "/?key=a%00%FF%26+b").body, std::string("a\0\xff& b", 6));
  EXPECT_EQ(http_get(server.port(), "/?key=cart:{7}|[a]=%2B").body, "cart:{7}|[a]=+");
  EXPECT_EQ(http_get(server.port(), "/?key=100%").status, 400);
  EXPECT_THAT(answer_to("HEAD /a HTTP/1.1\r\n\r\n"), testing::FieldsAre(200, testing::HasSubstr("Length: 2"), ""));
  EXPECT_EQ(answer_to("POST / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n").status, 405);
  EXPECT_EQ(answer_to("\xff\xfe\r\n\r\n").status, 400);
  EXPECT_EQ(http_get(server.port(), "/fail").status, 500);
  EXPECT_THAT(answer_to("GET /abc HTTP/1.1\r\nRange: bytes=0-1,0-1\r\nAccept-Encoding: br, gzip\r\n\r\n"),
              testing::FieldsAre(200, testing::_, "/abc"));
}

TEST(HttpServer, RefusesALongRequestBeforeItEnds) {
  const monitor::HttpServer server = echo_server();
  std::string headers;
  while (headers.size() < 70'000) headers += "A: b\r\n";
  EXPECT_EQ(http_exchange(server.port(), "GET / HTTP/1.1\r\n" + headers).status, 431);
  EXPECT_EQ(http_exchange(server.port(), "GET /" + std::string(70'000, 'a')).status, 431);
  EXPECT_EQ(http_get(server.port(), "/?key=" + std::string(60'000, 'a')).body.size(), 60'000);
}

LABEL_TEST({tsan});
TEST(HttpServer, GoesOnWhileSlowAnswersWaitAndRefusesTooManyOfThose) {
  std::atomic<std::size_t> asked = 0;
  std::atomic<bool> may_answer = false;
  const auto later = [&may_answer](const std::stop_token& stop) -> monitor::HttpResponse {
    while (!may_answer && sleep_unless_stopped(Millis(1), stop)) {
    }
    return {.body = "late"};
  };
  const monitor::HttpServer server("127.0.0.1", 0,
                                   [&](const monitor::HttpRequest& request) {
                                     if (request.path != "/slow") return echo_request(request);
                                     ++asked;
                                     return monitor::HttpResponse{.later = later};
                                   },
                                   {.connection_time = 10 * kPatience});
  std::vector<net::Socket> waiting;
  const auto ask = [&] {
    const std::size_t before = asked;
    waiting.emplace_back(connect_for_http(server.port())).send("GET /slow HTTP/1.1\r\n\r\n", now() + kPatience);
    EXPECT_TRUE(eventually([&] { return asked > before; }));
  };
  while (waiting.size() < monitor::HttpLimits::kMostLater) ask();
  EXPECT_EQ(http_get(server.port(), "/slow").status, 503);
  EXPECT_EQ(http_get(server.port(), "/quick").body, "/quick");
  may_answer = true;
  for (net::Socket& socket : waiting) EXPECT_EQ(receive_answer(socket).body, "late");

  // The server's end does not wait for these.
  may_answer = false;
  for (std::size_t more = 0; more <= monitor::HttpLimits::kWorkers; ++more) ask();
}

TEST(HttpServer, IsNotHeldUpBySilentOrSlowClients) {
  const monitor::HttpServer server = echo_server({.connections = 3, .connection_time = 10 * kPatience});
  net::Socket silent = connect_for_http(server.port());
  net::Socket slow_sender = connect_for_http(server.port());
  slow_sender.send("GET /slow HTTP/1.1\r\n\r", now() + kPatience);
  net::Socket slow_reader = connect_for_http(server.port());
  slow_reader.send("GET /huge HTTP/1.1\r\n\r\n", now() + kPatience);

  EXPECT_EQ(http_get(server.port(), "/quick").body, "/quick");
  EXPECT_EQ(receive_answer(silent).status, 0) << "The oldest has made room.";
  slow_sender.send("\n", now() + kPatience);
  EXPECT_EQ(receive_answer(slow_sender).body, "/slow");
  EXPECT_EQ(receive_answer(slow_reader).body.size(), kHugeAnswer);
}

TEST(HttpServer, HangsUpWhenAClientsTimeIsOver) {
  const monitor::HttpServer server = echo_server({.connection_time = Millis(10)});
  net::Socket silent = connect_for_http(server.port());
  EXPECT_EQ(receive_answer(silent).status, 0);
}

TEST(HttpServer, DoesNotShareItsPort) {
  const monitor::HttpServer server = echo_server();
  EXPECT_THAT([&] { const monitor::HttpServer second("127.0.0.1", server.port(), echo_request); },
              testing::ThrowsMessage<ConnectionError>(testing::HasSubstr("in use. Change `listen` under [http].")));
}

}  // namespace
}  // namespace freshet::support
