#include "runtimes/objc/hooks.h"

#include <string_view>

#include "abi/objc.h"
#include "abi/runtime_facts.h"
#include "runtimes/blocks/hooks.h"
#include "runtimes/common/hook_support.h"

// Both libraries count in the methods of their root class, so those are what is hooked. From ObjFW 1.4 on, those
// methods call functions of the runtime, which ARC's entry points call directly; there the functions are hooked
// instead. Every new instance gets its class from the runtime.
namespace heapscope::preload::objc {
namespace {

using protocol::objc::kHeaderSize;
using protocol::objc::Module;
using Class = protocol::objc::Class<protocol::Local>;
using Method = protocol::objc::Method<protocol::Local>;

struct Instance {
  Class* isa;
};

constinit TypedEvents events(protocol::Runtime::kObjc);
HookedImage runtime_image, foundation_image;
const link_map* runtime;
bool is_objfw;
bool counts_in_runtime;
std::atomic<bool> is_root_missed;

using Message = Instance*(Instance*, void* selector);

Original<void(Module*)> exec_class;
Original<Class*(Instance*, Class*)> set_class;
Original<Instance*(Class*, void*)> construct_instance;
Original<Instance*(Class*, size_t)> create_instance;
Original<void(Instance*)> increment_extra_count;
Original<bool(Instance*)> decrement_extra_count;
Original<Message> retain, release, autorelease;
Original<Instance*(Instance*)> root_retain, root_autorelease;
Original<void(Instance*)> root_release;

uintptr_t number(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// Not nil, a tagged pointer, or the 0xdeadface that marks a freed object.
bool is_address(const void* pointer) { return pointer != nullptr && number(pointer) % sizeof pointer == 0; }

// A member of a class cluster, or the subclass that key-value observing moves an object to.
bool is_private(const Class* type) {
  const std::string_view name = type->name;
  if (name.starts_with("GSKVO") && type->ivars == nullptr) return true;
  if (!protocol::objc::is_private_name(name)) return false;
  const link_map* map = Image::holding(type);
  const std::string_view library = map != nullptr ? Image(map).file_name() : "";
  return library.starts_with("libgnustep-base") || library.starts_with("libobjfw");
}

// A private class goes by the name that the program's author knows, unless that would be the root's.
auto name_of(const Class* type) {
  return [type](RingWriter& /*ring*/) {
    const Class* known = type;
    while (known->superclass != nullptr && is_private(known)) known = known->superclass;
    return std::string_view(known->superclass != nullptr ? known->name : type->name);
  };
}

[[gnu::always_inline]] inline void name_instance(const void* object, const Class* type, uintptr_t header_size) {
  if (is_address(object) && is_address(type) && (type->info & Class::kIsMetaclass) == 0) {
    events.name(object, number(object) - header_size, number(type), name_of(type));
  }
}

[[gnu::always_inline]] inline void count(const Instance* object, int32_t change) {
  if (!is_address(object) || !events.is_counted(number(object->isa), name_of(object->isa))) return;
  const auto* header = reinterpret_cast<const uint32_t*>(number(object) - kHeaderSize);
  const auto [offset, bias] = protocol::objc::count_place(is_objfw);
  const uint32_t before = __atomic_load_n(header + offset / sizeof *header, __ATOMIC_RELAXED) + bias;
  events.count(this_caller(), object, number(header), change, before);
}

template <Original<Message>& kOriginal, int32_t kChange>
Instance* counting_method(Instance* self, void* selector) {
  count(self, kChange);
  return kOriginal(self, selector);
}

template <auto& kOriginal, int32_t kChange>
auto counting_function(Instance* object) {
  count(object, kChange);
  return kOriginal(object);
}

bool hooks_methods() { return wants_counts() && !counts_in_runtime; }

struct CountingMethod {
  const char* name;
  Message* hook;
  Original<Message>& original;
};

constexpr CountingMethod kCountingMethods[] = {{"retain", counting_method<retain, 1>, retain},
                                               {"release", counting_method<release, -1>, release},
                                               {"autorelease", counting_method<autorelease, 0>, autorelease}};

const char* root_name() { return is_objfw ? "OFObject" : "NSObject"; }

// Before a class is registered, its methods can be replaced without any call into the runtime.
void prepare_method(const Class& type, Method& method) {
  const std::string_view owner = type.name, name = method.name;
  if (owner == "OFBlock") {
    method.implementation = blocks::hook_method(name, method.implementation);
  } else if (owner != root_name()) {
    if (name == "retain") emit(protocol::Fact{protocol::Runtime::kObjc, protocol::kOverridesRetain, number(&type), 0});
  } else if (hooks_methods()) {
    for (const CountingMethod& each : kCountingMethods) {
      if (name != each.name || each.original.address != nullptr) continue;
      each.original.address = method.implementation;
      method.implementation = reinterpret_cast<void*>(each.hook);
    }
  }
}

void on_exec_class(Module* module) {
  for (Class* type : module->symbols->classes()) {
    if (type->methods == nullptr) continue;
    for (Method& method : methods_of(*type->methods)) prepare_method(*type, method);
  }
  exec_class(module);
}

template <typename Function>
Function* runtime_function(const char* name) {
  return reinterpret_cast<Function*>(Image(runtime).address_of(name));
}

// After an attach the root class is registered already. This calls into the runtime, so it is put off until one of the
// program's threads makes such a call itself.
[[gnu::noinline]] void hook_registered_root() {
  if (!is_root_missed.exchange(false) || retain.address != nullptr) return;
  Class* root = runtime_function<Class*(const char*)>("objc_lookUpClass")(root_name());
  if (root == nullptr) return;
  for (const CountingMethod& each : kCountingMethods) {
    void* selector = runtime_function<void*(const char*)>("sel_registerName")(each.name);
    each.original.address = runtime_function<void*(Class*, void*)>("class_getMethodImplementation")(root, selector);
    runtime_function<void*(Class*, void*, Message*, const char*)>("class_replaceMethod")(root, selector, each.hook,
                                                                                         "@16@0:8");
  }
}

Class* on_set_class(Instance* object, Class* type) {
  if (is_root_missed.load(std::memory_order_relaxed)) [[unlikely]]
    hook_registered_root();
  name_instance(object, type, kHeaderSize);
  return set_class(object, type);
}

Instance* on_construct_instance(Class* type, void* bytes) {
  name_instance(bytes, type, kHeaderSize);
  return construct_instance(type, bytes);
}

Instance* on_create_instance(Class* type, size_t extra_bytes) {
  Instance* object = create_instance(type, extra_bytes);
  name_instance(object, type, 0);
  return object;
}

// NSProxy, and classes with a -retain of their own, count through these two. NSObject does not.
void on_increment_extra_count(Instance* object) {
  count(object, 1);
  increment_extra_count(object);
}

bool on_decrement_extra_count(Instance* object) {
  count(object, -1);
  return decrement_extra_count(object);
}

}  // namespace

void hook(const Image& image) {
  if (image.symbol(protocol::objc::kSignOfLibobjc2) != nullptr) {
    remark("the Objective-C runtime libobjc2 is not understood, so its objects have no types and no counts");
  } else if (image.symbol("__objc_exec_class") != nullptr && runtime_image.take(image)) {
    runtime = image.map();
    is_objfw = image.symbol(protocol::objc::kSignOfObjfw) != nullptr;
    const Redirection redirections[] = {exec_class.through("__objc_exec_class", on_exec_class),
                                        set_class.through("object_setClass", on_set_class),
                                        construct_instance.through("objc_constructInstance", on_construct_instance),
                                        create_instance.through("class_createInstance", on_create_instance)};
    redirect(image, std::span(redirections).first(is_objfw ? 3 : 4));
    counts_in_runtime = image.symbol("_objc_rootRetain") != nullptr;
    if (counts_in_runtime && wants_counts()) {
      const Redirection counting[] = {
          root_retain.through("_objc_rootRetain", counting_function<root_retain, 1>),
          root_release.through("_objc_rootRelease", counting_function<root_release, -1>),
          root_autorelease.through("_objc_rootAutorelease", counting_function<root_autorelease, 0>)};
      redirect(image, counting);
    }
  } else if (wants_counts() && image.symbol("NSIncrementExtraRefCount") != nullptr &&
             find_definition(protocol::objc::kSignOfLibobjc2, Image::first()).address == nullptr &&
             foundation_image.take(image)) {
    const Redirection redirections[] = {
        increment_extra_count.through("NSIncrementExtraRefCount", on_increment_extra_count),
        decrement_extra_count.through("NSDecrementExtraRefCountWasZero", on_decrement_extra_count)};
    redirect(image, redirections);
  }
}

void start() { is_root_missed = runtime != nullptr && hooks_methods() && retain.address == nullptr; }

}  // namespace heapscope::preload::objc
