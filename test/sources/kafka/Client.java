import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

/** Kafka's own client, for the tests. It answers each line of JSON on its input with one on its output. */
public class Client {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final Map<String, Object> common;
  private final Admin admin;
  private final Map<String, Producer<byte[], byte[]>> producers = new HashMap<>();
  private final List<String> consumed = new CopyOnWriteArrayList<>();
  private volatile boolean isConsuming;
  private Thread consumer;

  private Client(String server) {
    common = Map.of("bootstrap.servers", server, "reconnect.backoff.max.ms", "200", "retry.backoff.max.ms", "200");
    admin = Admin.create(common);
  }

  public static void main(String[] args) throws Exception {
    var client = new Client(args[0]);
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      var answer = new HashMap<String, Object>();
      try {
        answer.put("result", client.run(JSON.readTree(line)));
      } catch (Exception error) {
        answer.put("error", error.toString());
      }
      System.out.println(JSON.writeValueAsString(answer));
    }
    System.exit(0);
  }

  private Object run(JsonNode call) throws Exception {
    String topic = call.path("topic").asText(), group = call.path("group").asText();
    int partitions = call.path("partitions").asInt();
    return switch (call.get("command").asText()) {
      case "ping" -> admin.describeCluster().clusterId().get();
      case "createTopic" -> admin.createTopics(List.of(new NewTopic(topic, partitions, (short) 1))).all().get();
      case "deleteTopic" -> admin.deleteTopics(List.of(topic)).all().get();
      case "addPartitions" -> admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(partitions))).all().get();
      case "deleteRecords" -> {
        var before = RecordsToDelete.beforeOffset(call.get("before").asLong());
        yield admin.deleteRecords(Map.of(new TopicPartition(topic, 0), before)).all().get();
      }
      case "offsets" -> {
        var offsets = new HashMap<Integer, Long>();
        admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get()
            .forEach((place, committed) -> offsets.put(place.partition(), committed.offset()));
        yield offsets;
      }
      case "members" -> admin.describeConsumerGroups(List.of(group)).all().get().get(group).members().stream()
          .map(member -> Map.of("id", member.consumerId(), "partitions", member.assignment().topicPartitions().size()))
          .toList();
      case "send" -> send(topic, call);
      case "startConsumer" -> startConsumer(topic, group, call.get("assignor").asText());
      case "consumed" -> consumed;
      case "stopConsumer" -> {
        isConsuming = false;
        consumer.join();
        yield consumed;
      }
      default -> throw new IllegalArgumentException(call.toString());
    };
  }

  private Object send(String topic, JsonNode call) throws Exception {
    String codec = call.path("codec").asText("none"), transaction = call.path("transaction").asText();
    var producer = transaction.isEmpty() ? producers.computeIfAbsent(codec, key -> producer(codec, null)) : producer(codec, UUID.randomUUID());
    if (!transaction.isEmpty()) {
      producer.initTransactions();
      producer.beginTransaction();
    }
    var sent = new ArrayList<Future<RecordMetadata>>();
    for (var record : call.get("records")) {
      var partition = record.has("partition") ? record.get("partition").asInt() : null;
      var value = record.has("zeros") ? new byte[record.get("zeros").asInt()] : bytesOf(record.path("value"));
      var message = new ProducerRecord<>(topic, partition, bytesOf(record.path("key")), value);
      record.path("headers").properties().forEach(header -> message.headers().add(header.getKey(), bytesOf(header.getValue())));
      sent.add(producer.send(message));
    }
    producer.flush();
    for (var one : sent) one.get();
    if (transaction.equals("commit")) producer.commitTransaction();
    if (transaction.equals("abort")) producer.abortTransaction();
    if (!transaction.isEmpty()) producer.close();
    return null;
  }

  /** It retries in order for as long as the broker is down. */
  private Producer<byte[], byte[]> producer(String codec, UUID transactionalId) {
    var config = new HashMap<>(common);
    config.putAll(Map.of("compression.type", codec, "max.request.size", 64 << 20, "buffer.memory", 128 << 20));
    if (transactionalId != null) config.put("transactional.id", transactionalId.toString());
    return new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer());
  }

  private Object startConsumer(String topic, String group, String assignor) {
    var config = new HashMap<>(common);
    config.putAll(Map.of("group.id", group, "auto.offset.reset", "earliest", "heartbeat.interval.ms", 500));
    config.put("partition.assignment.strategy", "org.apache.kafka.clients.consumer." + assignor);
    consumed.clear();
    isConsuming = true;
    consumer = new Thread(() -> {
      try (var reader = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
        reader.subscribe(List.of(topic));
        while (isConsuming) reader.poll(Duration.ofMillis(100)).forEach(record -> consumed.add(record.value()));
      }
    });
    consumer.start();
    return null;
  }

  /** A text as UTF-8, or a list of bytes. */
  private static byte[] bytesOf(JsonNode node) {
    if (node.isTextual()) return node.asText().getBytes(StandardCharsets.UTF_8);
    if (!node.isArray()) return null;
    var bytes = new byte[node.size()];
    for (int index = 0; index < bytes.length; index++) bytes[index] = (byte) node.get(index).asInt();
    return bytes;
  }
}
