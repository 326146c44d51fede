// A client of the gazestate daemon, for Unity and .NET. Copy this file into your project: it
// needs only .NET Standard 2.1.
//
//     using (var gaze = new Gazestate.Client())
//         Console.WriteLine(gaze.Latest.Workload.Label);

using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Diagnostics;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.WebSockets;
using System.Text;
using System.Text.RegularExpressions;
using System.Threading;
using System.Threading.Tasks;
using Fields = System.Collections.Generic.Dictionary<string, object>;

namespace Gazestate
{
    /// <summary>A label with its score, or the reason why there is none.</summary>
    public sealed class Estimate
    {
        /// <summary>Such as "high". Null while there is a reason.</summary>
        public string Label { get; }
        /// <summary>From 0 to 1. Null without a label, and while the label is forced.</summary>
        public double? Score { get; }
        /// <summary>The state's T at which this label began.</summary>
        public double? Since { get; }
        /// <summary>Such as "warming_up", "eyes_lost" or "disconnected".</summary>
        public string Reason { get; }
        public bool Forced { get; }

        internal Estimate(string reason) { Reason = reason; }

        internal Estimate(Fields fields)
        {
            Label = (string)fields["label"];
            Score = (double?)fields["score"];
            Since = (double?)fields["since"];
            Reason = (string)fields["reason"];
            Forced = fields.ContainsKey("forced") && (bool)fields["forced"];
        }
    }

    /// <summary>The present fixation, in shares of the screen from its top left.</summary>
    public sealed class Gaze
    {
        public double X { get; }
        public double Y { get; }
        /// <summary>The region that is looked at, of any application, or null.</summary>
        public string Region { get; }

        internal Gaze(Fields fields)
        {
            X = (double)fields["x"];
            Y = (double)fields["y"];
            Region = (string)fields["region"];
        }
    }

    /// <summary>One state message. It never changes, and none of its estimates is null.</summary>
    public sealed class State
    {
        internal static readonly State Empty = new State();
        static readonly Estimate Disconnected = new Estimate("disconnected");
        static readonly Estimate NoModel = new Estimate("no_model");

        /// <summary>Counts the states. Null if there is no daemon, or its state is stale.</summary>
        public long? Seq { get; }
        /// <summary>Seconds since the first sample.</summary>
        public double? T { get; }
        /// <summary>The same instant on the daemon's clock.</summary>
        public double? Unix { get; }
        /// <summary>The share of the last 10 s in which the eyes were seen.</summary>
        public double Valid { get; }
        public double RateHz { get; }
        /// <summary>How the screen's light is known: "measured", "reported" or "unknown".</summary>
        public string Light { get; } = "unknown";
        /// <summary>Null while there is a GazeReason.</summary>
        public Gaze Gaze { get; }
        public string GazeReason { get; } = "disconnected";
        public IReadOnlyDictionary<string, Estimate> States { get; } =
            new Dictionary<string, Estimate>();

        public Estimate Workload => this["workload"];
        public Estimate Effort => this["effort"];
        public Estimate Attention => this["attention"];
        public Estimate Presence => this["presence"];
        public Estimate Drowsiness => this["drowsiness"];

        public Estimate this[string name] =>
            States.TryGetValue(name, out var found) ? found : Seq == null ? Disconnected : NoModel;

        State() { }

        internal State(Fields message)
        {
            var quality = (Fields)message["quality"];
            Seq = (long)(double)message["seq"];
            T = (double)message["t"];
            Unix = (double?)message["unix"];
            Valid = (double)quality["valid"];
            RateHz = (double)quality["rate_hz"];
            Light = (string)message["light"];
            Gaze = message["gaze"] is Fields place ? new Gaze(place) : null;
            GazeReason = (string)message["gaze_reason"];
            States = ((Fields)message["states"])
                .ToDictionary(pair => pair.Key, pair => new Estimate((Fields)pair.Value));
        }
    }

    /// <summary>
    /// A connection that a background thread keeps alive. Any thread may call it, and only
    /// Request, BeginSession and Dispose wait.
    /// </summary>
    public sealed class Client : IDisposable
    {
        const double PatienceS = 2; // for the next state, and for samples to be sent
        const int AnswerMs = 10000;
        const int PollMs = 20;
        const double ClockEveryS = 30;
        const int ClockRounds = 5;
        const int MaxMarkerLength = 1000;
        const int MaxMessageBytes = 64 * 1024;
        const int BatchBytes = 48 * 1024; // leaves room for one more row, with the longest marker
        const int NumberBytes = 26, CharacterBytes = 6; // at most, in JSON
        const int MaxRegions = 500, MaxRegionNameLength = 200;
        const double RegionsEveryS = 0.1; // half of the rate that the daemon allows
        const int MaxEvents = 1000; // unread ones

        readonly Uri uri;
        readonly string token;
        readonly string[] topics;
        readonly string sender = Guid.NewGuid().ToString("N");
        readonly Thread thread;
        readonly ManualResetEventSlim closing = new ManualResetEventSlim();
        readonly ConcurrentQueue<Fields> markers = new ConcurrentQueue<Fields>();
        readonly ConcurrentQueue<Pushed> samples = new ConcurrentQueue<Pushed>();
        readonly ConcurrentQueue<Fields> events = new ConcurrentQueue<Fields>();
        readonly ConcurrentQueue<TaskCompletionSource<bool>> flushes =
            new ConcurrentQueue<TaskCompletionSource<bool>>();
        volatile Layout layout = Layout.None;
        volatile string region;
        volatile State newest = State.Empty;
        volatile Clock clock = new Clock(double.PositiveInfinity);
        volatile string error;
        volatile bool connected;
        volatile float hopS;
        volatile float luminance = float.NaN;
        long droppedSamples;

        // Only the background thread uses these.
        ClientWebSocket socket;
        Task<string> incoming;
        float reported = float.NaN;
        string sentLayout;
        double layoutDueS;

        /// <summary>
        /// Follows a daemon, which need not be running yet. The defaults are the variables
        /// GAZESTATE_URL (else http://127.0.0.1:8765) and GAZESTATE_TOKEN. Topics such as
        /// "fixation" and "blink" come out of TryTakeEvent.
        /// </summary>
        public Client(string url = null, string token = null, params string[] topics)
        {
            url = Given(url, "GAZESTATE_URL") ?? "http://127.0.0.1:8765";
            var address = new Uri(url.Contains("://") ? url : "http://" + url);
            var scheme = address.Scheme == "https" || address.Scheme == "wss" ? "wss" : "ws";
            var wanted = string.Join(",", new[] { "state", "status", "region" }.Concat(topics));
            uri = new Uri($"{scheme}://{address.Authority}/v1/stream?topics={wanted}");
            this.topics = topics;
            this.token = Given(token, "GAZESTATE_TOKEN");
            thread = new Thread(Run) { Name = "gazestate-client", IsBackground = true };
            thread.Start();
        }

        /// <summary>Seconds on the clock that Mark takes.</summary>
        public static double Now => (double)Stopwatch.GetTimestamp() / Stopwatch.Frequency;

        /// <summary>The newest state, or an empty one if that is stale.</summary>
        public State Latest
        {
            get
            {
                // Not by its arrival: after a pause, old states arrive as if they were new.
                var state = newest;
                return clock.Unix - state.Unix <= PatienceS + hopS ? state : State.Empty;
            }
        }

        /// <summary>Which of this client's regions is looked at now, or null.</summary>
        public string Region
        {
            get
            {
                var name = region;
                return layout.Names.Contains(name) && Latest.Seq != null ? name : null;
            }
        }

        /// <summary>The oldest unread message of this client's regions or of its topics.</summary>
        public bool TryTakeEvent(out Fields message) => events.TryDequeue(out message);

        public bool Connected => connected;

        /// <summary>Why there is no connection, or why a message was last refused.</summary>
        public string Error => error;

        /// <summary>Samples that were refused, or had no daemon to take them.</summary>
        public long DroppedSamples => Interlocked.Read(ref droppedSamples);

        /// <summary>Places a marker now, or at an earlier reading of Client.Now.</summary>
        public void Mark(string text, double? at = null)
        {
            if (string.IsNullOrWhiteSpace(text) || text.Length > MaxMarkerLength)
                throw new ArgumentException($"A marker needs 1 to {MaxMarkerLength} characters.");
            // By the id, the daemon knows a marker that is sent again after a broken connection.
            var id = Guid.NewGuid().ToString("N");
            markers.Enqueue(new Fields
            {
                ["type"] = "marker", ["id"] = id, ["text"] = text, ["timestamp"] = at ?? Now,
            });
        }

        /// <summary>
        /// The screen's mean in linear light, from 0 (black) to 1 (white). It holds until the
        /// next, until null withdraws it, or until this client closes.
        /// </summary>
        public void ReportLuminance(double? value)
        {
            if (value != null && !(value >= 0 && value <= 1))
                throw new ArgumentException("Luminance runs from 0 to 1.");
            luminance = (float)(value ?? double.NaN);
        }

        /// <summary>
        /// Replaces this client's regions, which end when it closes. Each is a name, then left,
        /// top, width and height in shares of the screen from its top left.
        /// </summary>
        public void SetRegions(params (string, double, double, double, double)[] regions)
        {
            var rectangles = new Fields();
            foreach (var each in regions)
            {
                var name = each.Item1;
                var sides = new[] { each.Item2, each.Item3, each.Item4, each.Item5 }
                    .Select(side => Math.Round(side, 6)).ToArray();
                if (string.IsNullOrEmpty(name) || name.Length > MaxRegionNameLength)
                    throw new ArgumentException(
                        $"A region's name needs 1 to {MaxRegionNameLength} characters.");
                if (!(sides[2] > 0 && sides[3] > 0 && sides.All(side => Math.Abs(side) <= 10)))
                    throw new ArgumentException($"The region {name} needs a width and height " +
                        "above 0, and shares of the screen, not pixels.");
                rectangles.Add(name, sides);
            }
            var message = Json.Write(
                new Fields { ["type"] = "regions", ["owner"] = sender, ["regions"] = rectangles });
            if (rectangles.Count > MaxRegions || message.Length > MaxMessageBytes)
                throw new ArgumentException(
                    $"Give at most {MaxRegions} regions, and 64 KiB with their names.");
            layout = new Layout { Names = new HashSet<string>(rectangles.Keys), Message = message };
        }

        /// <summary>
        /// Starts a new participant. Values such as ("group", "control") go into the recording.
        /// </summary>
        public void BeginSession(string name, params (string, string)[] values)
        {
            var named = values.ToDictionary(pair => pair.Item1, pair => (object)pair.Item2);
            Request("POST", "/v1/session", new Fields { ["name"] = name, ["values"] = named });
        }

        /// <summary>
        /// The answer of an HTTP route, as dictionaries, lists, strings and doubles. It waits, and
        /// comes after all that was sent before. A refusal or no daemon is an IOException.
        /// </summary>
        public object Request(string method, string path, Fields body = null)
        {
            var delivered = new TaskCompletionSource<bool>();
            flushes.Enqueue(delivered);
            if (!delivered.Task.Wait(AnswerMs)) throw new IOException(error ?? "It is closed.");
            var scheme = uri.Scheme == "wss" ? "https" : "http";
#if NET
#pragma warning disable SYSLIB0014 // HttpClient would need an assembly that Mono leaves out
#endif
            var request = WebRequest.Create($"{scheme}://{uri.Authority}{path}");
            request.Method = method;
            request.Proxy = null;
            request.ContentType = "application/json";
            if (token != null) request.Headers["Authorization"] = "Bearer " + token;
            try
            {
                var bytes = Encoding.UTF8.GetBytes(body == null ? "" : Json.Write(body));
                request.ContentLength = bytes.Length;
                if (body != null)
                    using (var stream = request.GetRequestStream())
                        stream.Write(bytes, 0, bytes.Length);
                return Answer(request.GetResponse());
            }
            catch (WebException failure)
            {
                var problem = failure.Response == null ? null : (Fields)Answer(failure.Response);
                throw new IOException((string)problem?["detail"] ?? failure.Message, failure);
            }
        }

        /// <summary>
        /// Sends one sample to a daemon that serves `push:`, by the table format's column names:
        /// Push(("t", 0.01), ("left_pupil_mm", 3.5)). `t` is seconds on any clock. NaN is missing.
        /// </summary>
        public void Push(params (string, double)[] sample) => Push(null, sample);

        /// <summary>The same with a marker, which counts in the sample where it changes.</summary>
        public void Push(string marker, params (string, double)[] sample)
        {
            var columns = sample.Select(cell => cell.Item1).ToArray();
            if (columns.Length == 0 || columns.Distinct().Count() < columns.Length)
                throw new ArgumentException("Give one or more columns, each once.");
            if (columns.Contains("marker") || marker?.Length > MaxMarkerLength)
                throw new ArgumentException(
                    $"Give a marker as the first argument, in up to {MaxMarkerLength} characters.");
            var values = sample.Select(cell => cell.Item2).ToArray();
            samples.Enqueue(
                new Pushed { AtS = Now, Columns = columns, Values = values, Marker = marker });
        }

        /// <summary>Delivers what is waiting, for 4 s at most, and disconnects.</summary>
        public void Dispose()
        {
            closing.Set();
            thread.Join(TimeSpan.FromSeconds(2 * PatienceS));
        }

        static string Given(string value, string variable) =>
            new[] { value, Environment.GetEnvironmentVariable(variable) }
                .FirstOrDefault(text => !string.IsNullOrEmpty(text));

        static object Answer(WebResponse response)
        {
            using (response)
            using (var reader = new StreamReader(response.GetResponseStream()))
                return Json.Read(reader.ReadToEnd());
        }

        void Run()
        {
            KeepConnected();
            Interlocked.Add(ref droppedSamples, samples.Count);
        }

        void KeepConnected()
        {
            for (var delayS = 0.0; ; )
            {
                var lastTry = closing.Wait(TimeSpan.FromSeconds(delayS));
                if (lastTry && markers.IsEmpty && samples.IsEmpty) return;
                try
                {
                    using (socket = new ClientWebSocket()) Converse();
                    return;
                }
                catch (Exception failure) // in Unity, one that leaves a thread may end the program
                {
                    error = $"No daemon at {uri.Authority}, or it wants another token: " +
                        failure.GetBaseException().Message;
                    delayS = connected ? 0.1 : Math.Min(2 * delayS + 0.1, PatienceS);
                    if (lastTry) return;
                }
                finally
                {
                    connected = false;
                    newest = State.Empty;
                    region = sentLayout = null;
                    DropOldSamples();
                }
            }
        }

        void Converse()
        {
            socket.Options.Proxy = null; // no proxy from the environment gets to see the stream
            if (token != null) socket.Options.SetRequestHeader("Authorization", "Bearer " + token);
            Finish(socket.ConnectAsync(uri, CancellationToken.None));
            incoming = Read(socket);
            ReadClock();
            DropOldSamples();
            reported = float.NaN;
            error = null;
            connected = true;
            while (!closing.IsSet)
            {
                Deliver();
                Receive();
                // Without fresh states, either the clock has moved or the connection is dead.
                var everyS = Latest.Seq == null ? 1 : ClockEveryS;
                if (clock.AgeS > everyS || Math.Abs(clock.SleptS) > 0.1) ReadClock();
            }
            Deliver();
            AskClock();
            Finish(socket.CloseOutputAsync(
                WebSocketCloseStatus.NormalClosure, "", CancellationToken.None));
        }

        void Deliver()
        {
            var flushing = flushes.Count;
            if (!luminance.Equals(reported))
            {
                reported = luminance;
                Send(new Fields { ["type"] = "context", ["luminance"] = (double)reported });
            }
            if (layout.Message != sentLayout && (flushing > 0 || Now >= layoutDueS))
            {
                layoutDueS = Now + RegionsEveryS;
                Send(sentLayout = layout.Message);
            }
            for (var left = samples.Count; left > 0; ) left -= SendBatch();
            var waiting = markers.ToArray();
            if (waiting.Length == 0 && flushing == 0) return;
            foreach (var marker in waiting)
            {
                if (!marker.ContainsKey("offset")) marker["offset"] = clock.OffsetS;
                Send(marker);
            }
            AskClock(); // the daemon answers in order, so this confirms them
            for (var i = 0; i < waiting.Length; i++) markers.TryDequeue(out var delivered);
            for (; flushing > 0 && flushes.TryDequeue(out var flush); flushing--)
                flush.SetResult(true);
        }

        // Few and large messages, since the daemon limits both their rate and their size.
        int SendBatch()
        {
            samples.TryPeek(out var first);
            var rows = new List<Pushed>();
            var bytes = 0;
            while (bytes < BatchBytes
                && samples.TryPeek(out var next) && next.Columns.SequenceEqual(first.Columns)
                && samples.TryDequeue(out next))
            {
                rows.Add(next);
                bytes += (next.Values.Length + 1) * NumberBytes
                    + (next.Marker?.Length ?? 0) * CharacterBytes;
            }
            var batch = new Fields { ["type"] = "samples", ["sender"] = sender };
            for (var i = 0; i < first.Columns.Length; i++)
                batch[first.Columns[i]] = rows.Select(row => row.Values[i]).ToArray();
            if (rows.Any(row => row.Marker != null))
                batch["marker"] = rows.Select(row => row.Marker).ToArray();
            try
            {
                Send(batch);
            }
            catch
            {
                Interlocked.Add(ref droppedSamples, rows.Count);
                throw;
            }
            return rows.Count;
        }

        // Sent late, they would give labels of the past as if they were the present's.
        void DropOldSamples()
        {
            while (samples.TryPeek(out var oldest) && Now - oldest.AtS > PatienceS
                && samples.TryDequeue(out oldest))
                Interlocked.Increment(ref droppedSamples);
        }

        void ReadClock()
        {
            var rounds = Enumerable.Range(0, ClockRounds).Select(round => AskClock());
            clock = new Clock(rounds.Min().OffsetS);
        }

        // One round trip, and the offset from our clock to the daemon's that it implies.
        (double TripS, double OffsetS) AskClock()
        {
            var sentS = Now;
            Send(new Fields { ["type"] = "clock", ["client"] = sentS });
            Fields answer;
            while ((answer = Receive()) == null || (string)answer["type"] != "clock")
            {
                if (Now - sentS > AnswerMs / 1000) throw new TimeoutException();
            }
            var receivedS = Now;
            return (receivedS - sentS, (double)answer["unix"] - (sentS + receivedS) / 2);
        }

        // The next message, or null after a moment without.
        Fields Receive()
        {
            if (!incoming.Wait(PollMs)) return null;
            var message = (Fields)Json.Read(incoming.Result);
            incoming = Read(socket);
            var type = (string)message["type"];
            var isOwnRegion = type == "region" && sender.Equals(message["owner"]);
            switch (type)
            {
                case "state":
                    newest = new State(message);
                    var byOwner = (Fields)((Fields)message["gaze"])?["region_by_owner"];
                    region = byOwner?.ContainsKey(sender) == true ? (string)byOwner[sender] : null;
                    break;
                case "status":
                    hopS = (float)(double)message["hop_s"];
                    break;
                case "error":
                    error = (string)message["detail"];
                    Interlocked.Add(ref droppedSamples, (long)(double)message["samples"]);
                    break;
            }
            if (isOwnRegion)
                region = "enter".Equals(message["event"]) ? (string)message["region"] : null;
            if (isOwnRegion || topics.Contains(type)) events.Enqueue(message);
            if (events.Count > MaxEvents) events.TryDequeue(out var oldest);
            return message;
        }

        static async Task<string> Read(WebSocket socket)
        {
            var buffer = new ArraySegment<byte>(new byte[4096]);
            var whole = new MemoryStream();
            while (true)
            {
                var part = await socket.ReceiveAsync(buffer, CancellationToken.None);
                if (part.MessageType == WebSocketMessageType.Close)
                    throw new IOException("It closed the connection.");
                whole.Write(buffer.Array, 0, part.Count);
                if (part.EndOfMessage) return Encoding.UTF8.GetString(whole.ToArray());
            }
        }

        void Send(Fields message) => Send(Json.Write(message));

        void Send(string message)
        {
            var bytes = new ArraySegment<byte>(Encoding.UTF8.GetBytes(message));
            Finish(socket.SendAsync(
                bytes, WebSocketMessageType.Text, true, CancellationToken.None));
        }

        static void Finish(Task task)
        {
            if (!task.Wait(AnswerMs)) throw new TimeoutException();
        }

        sealed class Pushed
        {
            public double AtS;
            public string[] Columns;
            public double[] Values;
            public string Marker;
        }

        sealed class Layout
        {
            public static readonly Layout None = new Layout { Names = new HashSet<string>() };

            public HashSet<string> Names;
            public string Message;
        }

        // The daemon's clock, as it was last read.
        sealed class Clock
        {
            public readonly double OffsetS;
            readonly double readS = Now;
            readonly DateTime readWall = DateTime.UtcNow;

            public Clock(double offsetS) { OffsetS = offsetS; }

            public double AgeS => Now - readS;
            // Stopwatch may stand still while the device sleeps, and the wall clock does not.
            public double SleptS => (DateTime.UtcNow - readWall).TotalSeconds - AgeS;
            public double Unix => Now + OffsetS + Math.Max(SleptS, 0);
        }
    }

    // Unity has no System.Text.Json, and its JsonUtility reads neither dictionaries nor null.
    static class Json
    {
        static readonly CultureInfo Plain = CultureInfo.InvariantCulture;
        static readonly Regex Token = new Regex(@"""(?:[^""\\]|\\.)*""|[{}\[\]]|[^\s,:{}\[\]""]+");
        static readonly Regex Unsafe = new Regex(@"[^ !#-\[\]-~]");

        public static object Read(string text) =>
            Read(new Queue<string>(Token.Matches(text).Cast<Match>().Select(match => match.Value)));

        public static string Write(object value)
        {
            if (value is Fields fields)
                return List('{', fields.Select(it => Write(it.Key) + ":" + Write(it.Value)), '}');
            if (value is Array items)
                return List('[', items.Cast<object>().Select(it => Write(it)), ']');
            if (value is string text)
                return "\"" + Unsafe.Replace(text, match => $"\\u{(int)match.Value[0]:x4}") + "\"";
            if (value is bool flag) return flag ? "true" : "false";
            var number = value == null ? double.NaN : Convert.ToDouble(value, Plain);
            return double.IsFinite(number) ? number.ToString("R", Plain) : "null";
        }

        static string List(char open, IEnumerable<string> parts, char close) =>
            open + string.Join(",", parts) + close;

        static object Read(Queue<string> tokens)
        {
            var token = tokens.Dequeue();
            switch (token[0])
            {
                case '{':
                    var fields = new Fields();
                    while (tokens.Peek() != "}") fields[(string)Read(tokens)] = Read(tokens);
                    tokens.Dequeue();
                    return fields;
                case '[':
                    var items = new List<object>();
                    while (tokens.Peek() != "]") items.Add(Read(tokens));
                    tokens.Dequeue();
                    return items;
                case '"': return Regex.Unescape(token.Substring(1, token.Length - 2));
                case 't': return true;
                case 'f': return false;
                case 'n': return null;
                default: return double.Parse(token, Plain);
            }
        }
    }
}
