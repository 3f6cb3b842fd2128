import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;

// Never ends its Deflaters, each of which has native memory.
public class Squeeze {
    static final List<Deflater> kept = new ArrayList<>();

    static void onUpload() { kept.add(new Deflater()); }

    public static void main(String[] arguments) {
        for (int i = 0; i < 100; i++) onUpload();
        System.out.println(ProcessHandle.current().pid());
    }
}
