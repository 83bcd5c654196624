import weka.classifiers.trees.J48;
import weka.core.Instances;
import weka.core.converters.CSVLoader;

/** Prints the seconds of J48's fastest fit on a CSV file, with the JVM warm and loading left out. */
public class J48Timer {
    public static void main(String[] arguments) throws Exception {
        CSVLoader loader = new CSVLoader();
        loader.setSource(new java.io.File(arguments[0]));
        loader.setNominalAttributes("last");
        Instances rows = loader.getDataSet();
        rows.setClassIndex(rows.numAttributes() - 1);
        long best = Long.MAX_VALUE;
        for (int run = 0; run < 8; run++) {
            long start = System.nanoTime();
            new J48().buildClassifier(rows);
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.println(best / 1e9);
    }
}
