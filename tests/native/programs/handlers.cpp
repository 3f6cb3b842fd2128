// Cycles through what Asio, Signals2 and a packaged task keep for later.
#include <sys/eventfd.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/signals2/signal.hpp>
#include <future>

#include "leaking.h"

// It is never run or destroyed, so its handlers stay.
struct Waiter {
  boost::asio::io_context context;
  boost::asio::steady_timer held{context, std::chrono::hours(1)};  // cycle: Waiter.held.impl_ lambda.self
};
// The kernel points at its context, by way of the epoll set.
struct Listener {
  boost::asio::io_context held;  // cycle: Listener.held[0] lambda.self
  boost::asio::posix::stream_descriptor events{held, eventfd(0, 0)};
};
struct Setting {
  boost::signals2::signal<void()> held;  // cycle: Setting.held[0] lambda.self
};
struct Job {
  std::future<void> held;  // cycle: Job.held lambda.self
};

// Its slot points back at it.
struct Forgotten {
  int value = 0;
  boost::signals2::signal<void()> changed;
};

void scenes() {
  make_loop(
      std::make_shared<Waiter>(),
      [](auto& held, auto self) {
        held.async_wait([self](auto) {});
        if (!is_fixed) return;
        held.cancel();
        self->context.run();
      },
      [](auto&) {});
  const auto listener = std::make_shared<Listener>();
  listener->events.async_wait(listener->events.wait_read, [self = is_fixed ? nullptr : listener](auto) {});
  make_loop<Setting>([](auto& held, auto self) { held.connect([self] {}); });
  make_loop<Job>([](auto& held, auto self) { held = std::packaged_task<void()>([self] {}).get_future(); });

  auto* forgotten = new Forgotten;  // lost: Forgotten
  forgotten->changed.connect([forgotten] { forgotten->changed.disconnect_all_slots(); });
  if (is_fixed) delete forgotten;
}

int main(int argc, char** argv) { return run(argc, argv, scenes); }
