import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;

final class Verify$Driver {
    public static void main(String[] arguments) throws Exception {
        byte[] bytes = Files.readAllBytes(Paths.get("rows"));
        FloatBuffer input = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer();
        float[][] rows = new float[$ROWS][Scorer.N_FEATURES];
        for (float[] row : rows) {
            input.get(row);
        }
        for (int pass = 0; pass < $PASSES; pass++) {
            double total = 0;
            long start = System.nanoTime();
            for (float[] row : rows) {
                total += Scorer.predictMargin(row)[0];
            }
            System.out.println(System.nanoTime() - start + " " + total);
        }
    }
}
