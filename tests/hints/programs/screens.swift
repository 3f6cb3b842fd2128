final class Screen {
  let pixels = [UInt8](repeating: 1, count: 4000)
  func refresh() { print(pixels.count) }
}

final class Center {
  nonisolated(unsafe) static let shared = Center()
  var handlers: [() -> Void] = []
}

@inline(never)
func showAndClose(fixed: Bool) {
  let screen = Screen()
  if fixed {
    Center.shared.handlers.append { [unowned screen] in screen.refresh() }
  } else {
    Center.shared.handlers.append { screen.refresh() }
  }
  Heapscope.expectFreed(screen)
}

@main
enum Program {
  static func main() {
    for _ in 0..<3 { showAndClose(fixed: CommandLine.arguments.contains("fixed")) }
    Heapscope.mark("shown")
    Heapscope.snapshot("closed")
    Center.shared.handlers = []
  }
}
