#include "readers/swift/type_parser.h"

#include <absl/strings/ascii.h>

#include <optional>
#include <utility>

#include "names/type_names.h"
#include "readers/swift/mangled_text.h"

namespace heapscope::readers::swift {
namespace {

// References to the shape of a constrained existential, which like those to descriptors are followed by an offset.
constexpr char kUniqueShape = 0x0a, kSharedShape = 0x0b;

// The mangling is postfix: each operator takes its operands from a stack and leaves its result there.
class TypeParser {
 public:
  TypeParser(Types& types, std::string_view text, uint64_t address, const Bindings& bindings)
      : types_(types), metadata_(types.images().metadata()), text_(text), address_(address), bindings_(bindings) {}

  const Type* parse() {
    while (!text_.at_end()) read_operator();
    return pop_type();
  }

 private:
  using Kind = Type::Kind;
  enum class Tag : uint8_t { kType, kIdentifier, kEmptyList, kFirstElement, kEffect, kRequirement, kShape };
  struct Item {
    Tag tag;
    const Type* type = nullptr;
    std::string text;
    bool is_argument = false;  // it stands for a generic parameter
  };

  std::optional<Item> pop_if(Tag tag) {
    if (stack_.empty() || stack_.back().tag != tag) return std::nullopt;
    Item item = std::move(stack_.back());
    stack_.pop_back();
    return item;
  }
  Item pop(Tag tag) {
    if (std::optional<Item> item = pop_if(tag)) return *item;
    throw UnknownMangling();
  }
  const Type* pop_type() { return pop(Tag::kType).type; }

  void push(const Type* type) { stack_.push_back({Tag::kType, type}); }
  void push(Kind kind, std::string name, uint64_t number = 0) {
    push(types_.make({.kind = kind, .number = number, .name = std::move(name)}));
  }
  void push_argument(const Type* type) { stack_.push_back({Tag::kType, type, "", true}); }
  void push_repeatedly(const Item& item, std::optional<uint64_t> count) {
    constexpr uint64_t kMaxRepeats = 2048;
    if (count > kMaxRepeats) throw UnknownMangling();
    stack_.insert(stack_.end(), count.value_or(1), item);
  }
  void remember() { substitutions_.push_back(stack_.back()); }

  // Calls `pop_element` from the last element to the first.
  template <typename PopElement>
  void pop_list(const PopElement& pop_element) {
    for (bool is_first = pop_if(Tag::kEmptyList).has_value(); !is_first; pop_element()) {
      is_first = pop_if(Tag::kFirstElement).has_value();
    }
  }

  void read_operator() {
    if (absl::ascii_isdigit(text_.peek())) {
      stack_.push_back({Tag::kIdentifier, nullptr, text_.identifier()});
      return remember();
    }
    switch (const char letter = text_.next()) {
      case abi::kDirectReference:
      case abi::kIndirectReference:
        push(types_.nominal(metadata_.referenced(address_ + text_.position() - 1)));
        text_.skip(sizeof(int32_t));
        return remember();
      case kUniqueShape:
      case kSharedShape:
        return read_shape(letter == kSharedShape);
      case 'A':
        return read_substitutions();
      case 'S':
        return read_standard_type();
      case 's':
        return stack_.push_back({Tag::kIdentifier, nullptr, "Swift"});
      case 'C':
      case 'V':
      case 'O':
      case 'P':
      case 'a':
        push(pop_declaration(letter));
        return remember();
      case 'E':  // an extension: its module, after the type that it extends
        pop(Tag::kIdentifier);
        return;
      case 'L':  // a private name's file
        if (!text_.take("L")) throw UnknownMangling();
        pop(Tag::kIdentifier);
        return;
      case 'G':
        return bind_arguments();
      case 'y':
        return stack_.push_back({Tag::kEmptyList});
      case '_':
        return stack_.push_back({Tag::kFirstElement});
      case 't':
        return make_tuple();
      case 'p':
        return make_existential(false, "");
      case 'm':
        return make_metatype();
      case 'c':
        return make_function(Kind::kFunction);
      case 'K':
        return stack_.push_back({Tag::kEffect, nullptr, " throws"});
      case 'Y':
        return read_annotation();
      case 'd':  // variadic, borrowing, consuming and inout parameters
      case 'h':
      case 'n':
      case 'z':
        return;
      case 'x':
        return push_argument(argument({}));
      case 'q':
        return push_argument(argument(text_.parameter()));
      case 'Q':
        return read_associated_type();
      case 'R':
        return read_requirement();
      case 'B':
        return read_builtin();
      case 'X':
        return read_special_type();
      case '$': {
        const uint64_t value = text_.index();
        return push(Kind::kInteger, std::to_string(value), value);
      }
      default:
        throw UnknownMangling();
    }
  }

  // A shape that several modules may define has a cache before it.
  void read_shape(bool has_cache) {
    const uint64_t shape = metadata_.relative(address_ + text_.position()) + (has_cache ? sizeof(int32_t) : 0);
    stack_.push_back({Tag::kShape, types_.of_shape(shape)});
    text_.skip(sizeof(int32_t));
  }

  void read_substitutions() {
    for (char letter = 'a'; absl::ascii_islower(letter);) {
      std::optional<uint64_t> count = text_.number();
      letter = text_.next();
      uint64_t index = absl::ascii_tolower(letter) - 'a';
      if (letter == '_') index = 26 + (count ? *std::exchange(count, std::nullopt) + 1 : 0);
      if (index >= substitutions_.size()) throw UnknownMangling();
      push_repeatedly(substitutions_[index], count);
    }
  }

  void read_standard_type() {
    if (text_.take("o") || text_.take("C")) return stack_.push_back({Tag::kIdentifier, nullptr, "__C"});
    if (text_.take("g")) {
      push(types_.nominal(types_.images().find_declaration("Optional"), {pop_type()}));
      return remember();
    }
    const std::optional<uint64_t> count = text_.number();
    const bool is_concurrency = text_.take("c");
    push_repeatedly({Tag::kType, types_.named(standard_type_name(text_.next(), is_concurrency))}, count);
  }

  const Type* pop_declaration(char kind) {
    std::string name = pop(Tag::kIdentifier).text;
    const std::optional<Item> module = pop_if(Tag::kIdentifier);
    const std::string scope = module ? module->text : names::without_arguments(pop_type()->name);
    if (scope == "__C") return types_.make({.kind = Kind::kImported, .name = std::move(name)});
    const Type* type = types_.named(scope == "Swift" ? name : scope + "." + name);
    return kind == 'C' && type->kind == Kind::kUnknown ? types_.make({.kind = Kind::kClass, .name = type->name}) : type;
  }

  // One list for each level of nesting.
  void bind_arguments() {
    std::vector<const Type*> arguments;
    while (!pop_if(Tag::kEmptyList)) {
      if (!pop_if(Tag::kFirstElement)) arguments.insert(arguments.begin(), pop_type());
    }
    const Type* generic = pop_type();
    push(generic->descriptor != 0 ? types_.nominal(generic->descriptor, std::move(arguments)) : generic);
    remember();
  }

  void make_tuple() {
    std::vector<const Type*> elements;
    std::vector<std::string> labels;
    pop_list([&] {
      labels.push_back(pop_if(Tag::kIdentifier).value_or(Item{}).text);
      elements.push_back(pop_type());
    });
    push(types_.tuple({elements.rbegin(), elements.rend()}, {labels.rbegin(), labels.rend()}));
  }

  const Type* pop_protocol() {
    const std::optional<Item> known = pop_if(Tag::kType);
    return known ? known->type : pop_declaration('P');
  }

  void make_existential(bool is_class_bound, const std::string& superclass) {
    std::string name;
    uint64_t witness_tables = 0;
    bool has_error = false;
    pop_list([&] {
      const Type* protocol = pop_protocol();
      name = name.empty() ? protocol->name : protocol->name + " & " + name;
      if (protocol->name == "Sendable" || protocol->name == "SendableMetatype") return;  // they leave no trace
      if (protocol->kind != Kind::kProtocol) throw UnknownMangling();
      witness_tables++;
      has_error |= protocol->name == "Error";
      is_class_bound |= (metadata_.own_flags(protocol->descriptor) & 1) == 0;
    });
    if (!superclass.empty()) name = name.empty() ? superclass : superclass + " & " + name;
    name = !name.empty() ? "any " + name : is_class_bound ? "AnyObject" : "Any";
    if (has_error && witness_tables == 1 && !is_class_bound) return push(Kind::kClassExistential, name);
    push(is_class_bound ? Kind::kClassExistential : Kind::kExistential, name, witness_tables);
  }

  // The metatype of a struct takes no space in some places and a word in others.
  void make_metatype() {
    const Item instance = pop(Tag::kType);
    const bool is_word = instance.is_argument || instance.type->kind == Kind::kClass;
    push(is_word ? Kind::kMetatype : Kind::kUnknown, instance.type->name + ".Type");
  }

  void make_function(Kind kind) {
    std::string effects;
    while (const std::optional<Item> effect = pop_if(Tag::kEffect)) effects.insert(0, effect->text);
    const auto pop_or_empty = [&] { return pop_if(Tag::kEmptyList) ? types_.tuple({}, {}) : pop_type(); };
    const Type* parameters = pop_or_empty();
    const std::string list = parameters->kind == Kind::kTuple ? parameters->name : "(" + parameters->name + ")";
    push(kind, list + effects + " -> " + pop_or_empty()->name);
  }

  void read_annotation() {
    const char letter = text_.next();
    if (std::string_view("ikltu").find(letter) != std::string_view::npos) return;  // of a parameter
    if (letter == 'c' || letter == 'K') pop_type();                                // the actor or the error
    stack_.push_back({Tag::kEffect, nullptr, letter == 'a' ? " async" : letter == 'K' ? " throws" : ""});
  }

  const Type* argument(ParameterPlace place) {
    const auto [depth, index] = place;
    const bool is_bound = depth < bindings_.size() && index < bindings_[depth].size();
    return is_bound ? bindings_[depth][index] : types_.unknown();
  }

  std::string pop_associated_name() {
    pop_if(Tag::kType);  // its protocol
    return pop(Tag::kIdentifier).text;
  }

  void read_associated_type() {
    const char letter = text_.next();
    const char form = absl::ascii_tolower(letter);
    if (form != 'x' && form != 'y' && form != 'z') throw UnknownMangling();
    std::vector<std::string> names;
    const auto pop_name = [&] { names.insert(names.begin(), pop_associated_name()); };
    absl::ascii_isupper(letter) ? pop_list(pop_name) : pop_name();
    const Type* type = form == 'x' ? pop_type() : form == 'y' ? argument(text_.parameter()) : argument({});
    for (const std::string& name : names) type = types_.associated(*type, name);
    push_argument(type);
    remember();
  }

  // Reads only the requirement of a constrained existential, such as `any Collection<Int>`.
  void read_requirement() {
    if (!text_.take("ts")) throw UnknownMangling();
    pop_associated_name();
    stack_.push_back({Tag::kRequirement, pop_type()});
    remember();
  }

  void read_builtin() {
    const char letter = text_.next();
    if (letter == 'o' || letter == 'O') return push(Kind::kClass, "Builtin.NativeObject");
    if (letter == 'b') return push(Kind::kClass, "Builtin.BridgeObject");
    if (letter == 'p') return push(Kind::kBuiltin, "Builtin.RawPointer");
    if (letter == 'V') {
      const Type* element = pop_type();
      return push(
          types_.make({.kind = Kind::kFixedArray, .parts = {pop_type(), element}, .name = "Builtin.FixedArray"}));
    }
    std::string name = std::string("Builtin.") + letter;
    if (letter == 'i' || letter == 'f' || letter == 'v') name += std::to_string(text_.index() - 1);
    if (letter == 'v') name += "x" + pop_type()->name;
    push(Kind::kBuiltin, name);
  }

  void make_storage(Kind kind) {
    const Type* reference = pop_type();
    push(types_.make({.kind = kind, .parts = {reference}, .name = reference->name}));
  }

  void read_special_type() {
    switch (const char letter = text_.next()) {
      case 'w':
        return make_storage(Kind::kWeak);
      case 'o':
        return make_storage(Kind::kUnowned);
      case 'u':
        return make_storage(Kind::kUnmanaged);
      case 'l':
        return make_existential(true, "");
      case 'c':
        return make_existential(true, pop_type()->name);
      case 'P':
        return pop_list([&] { pop(Tag::kRequirement); });
      case 'j':  // a shape and its arguments
        while (pop_if(Tag::kType)) continue;
        return push(pop(Tag::kShape).type);
      case 'D':  // Self
        return;
      case 'A':
      case 'E':
      case 'K':
        return make_function(Kind::kFunction);
      case 'B':  // a block
        return make_function(Kind::kClass);
      case 'C':
      case 'f':
        return make_function(Kind::kCodePointer);
      case 'b':
        return push(Kind::kClass, "box of " + pop_type()->name);
      case 'x': {
        std::string name;
        pop_list([&] { name = pop_type()->name; });
        return push(Kind::kClass, "box of " + name);
      }
      case 'M':
        if (text_.take("t")) return push(Kind::kTuple, pop_type()->name + ".Type");
        text_.next();
        return push(Kind::kMetatype, pop_type()->name + ".Type");
      case 'm':
      case 'p': {
        if (letter == 'm') text_.next();
        const Type* instance = pop_type();
        return push(Kind::kMetatype, instance->name + ".Type", instance->name == "any Error" ? 1 : instance->number);
      }
      default:
        throw UnknownMangling();
    }
  }

  Types& types_;
  const Metadata& metadata_;
  MangledText text_;
  uint64_t address_;
  const Bindings& bindings_;
  std::vector<Item> stack_;
  std::vector<Item> substitutions_;
};

}  // namespace

const Type* parse_type(Types& types, std::string_view text, uint64_t address, const Bindings& bindings) try {
  return TypeParser(types, text, address, bindings).parse();
} catch (const UnknownMangling&) {
  return nullptr;
}

}  // namespace heapscope::readers::swift
