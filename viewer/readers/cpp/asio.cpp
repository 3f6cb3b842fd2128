#include "readers/cpp/libraries.h"

namespace heapscope::readers::native {

// A context owns its services, the reactor among them owns the descriptors, and those and the timers own the operations
// that wait. All of them use plain pointers. Once those are known to own, they outweigh the kernel's pointers to the
// reactor and the descriptors, which would hide a cycle through a context.
LibraryTypes asio_types() {
  static constexpr LibraryType kTypes[] = {
      {"asio::execution_context", nullptr, false, {"service_registry_"}},
      {"asio::execution_context::service", nullptr, true, {"next_"}},
      {"asio::detail::service_registry", nullptr, true, {"first_service_"}},
      {"asio::detail::object_pool", nullptr, true, {"live_list_", "free_list_"}},
      {"asio::detail::epoll_reactor::descriptor_state", nullptr, true, {"next_"}},
      {"asio::detail::op_queue", nullptr, true, {"front_"}},
      {"asio::detail::scheduler_operation", nullptr, true, {"next_"}},
  };
  return kTypes;
}

}  // namespace heapscope::readers::native
