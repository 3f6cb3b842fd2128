// Add this file to a target to tell heapscope what the program expects. There is nothing to link: each function does
// nothing unless the program is being traced.
#if os(Linux)
  import Glibc
#endif

public enum Heapscope {
  /// If a later snapshot, such as the one at exit, still has the object, that is a leak, however reachable it is.
  public static func expectFreed(_ object: AnyObject) {
    expectFreedHook?(Unmanaged.passUnretained(object).toOpaque())
  }

  /// Ends a generation.
  public static func mark(_ name: String) { name.withCString { markHook?($0) } }

  /// Ends a generation and saves the memory graph. Returns when the snapshot is taken.
  public static func snapshot(_ name: String) { name.withCString { snapshotHook?($0) } }

  private typealias Hook = @convention(c) @Sendable (UnsafeRawPointer) -> Void

  private static let expectFreedHook = find("heapscope_expect_freed")
  private static let markHook = find("heapscope_mark")
  private static let snapshotHook = find("heapscope_snapshot")

  private static func find(_ name: String) -> Hook? {
    #if os(Linux)
      if let address = dlsym(nil, name) { return unsafeBitCast(address, to: Hook.self) }
      dlerror()
    #endif
    return nil
  }
}
