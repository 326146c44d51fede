// Works the C# client by the commands that tests/clients/remote.py lists.

using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Threading;
using Gazestate;

static class Probe
{
    static double oldestS, entered;

    static double Number(string text) =>
        text == "" ? double.NaN : double.Parse(text, CultureInfo.InvariantCulture);

    static void Poll(Client gaze)
    {
        while (true)
        {
            var now = DateTimeOffset.UtcNow.ToUnixTimeMilliseconds() / 1000.0;
            oldestS = Math.Max(oldestS, now - (gaze.Latest.Unix ?? now));
            Thread.Sleep(1);
        }
    }

    static void Push(Client gaze, string path)
    {
        var rows = File.ReadAllLines(path).Select(line => line.Split(',')).ToList();
        var at = Array.IndexOf(rows[0], "marker");
        foreach (var row in rows.Skip(1))
        {
            var sample = Enumerable.Range(0, row.Length).Where(i => i != at)
                .Select(i => ValueTuple.Create(rows[0][i], Number(row[i]))).ToArray();
            if (at < 0 || row[at] == "") gaze.Push(sample);
            else gaze.Push(row[at], sample);
        }
    }

    static void SetRegions(Client gaze, string json)
    {
        gaze.SetRegions(((Dictionary<string, object>)Json.Read(json)).Select(pair =>
        {
            var sides = ((List<object>)pair.Value).Cast<double>().ToArray();
            return ValueTuple.Create(pair.Key, sides[0], sides[1], sides[2], sides[3]);
        }).ToArray());
    }

    static void Main()
    {
        // Many of its users write 3,5 for 3.5.
        var culture = (CultureInfo)CultureInfo.InvariantCulture.Clone();
        culture.NumberFormat.NumberDecimalSeparator = ",";
        culture.NumberFormat.NumberGroupSeparator = ".";
        CultureInfo.DefaultThreadCurrentCulture = culture;

        var commands = new StreamReader(Console.OpenStandardInput());
        using (var gaze = new Client())
        {
            new Thread(() => Poll(gaze)) { IsBackground = true }.Start();
            for (string line; (line = commands.ReadLine()) != null; )
            {
                var words = line.Split(new[] { ' ' }, 2);
                if (words[0] == "mark") gaze.Mark(words[1]);
                if (words[0] == "light")
                    gaze.ReportLuminance(words[1] == "none" ? (double?)null : Number(words[1]));
                if (words[0] == "regions") SetRegions(gaze, words[1]);
                if (words[0] == "session")
                    gaze.BeginSession(line.Split()[1], ValueTuple.Create("group", line.Split()[2]));
                if (words[0] == "push") Push(gaze, words[1]);
                if (words[0] == "mark_earlier")
                {
                    var now = Client.Now;
                    gaze.Mark("now", now);
                    gaze.Mark("earlier", now - Number(words[1]));
                }
                while (gaze.TryTakeEvent(out var message))
                    if ("enter".Equals(message["event"])) entered++;
                var state = gaze.Latest;
                Console.WriteLine(Json.Write(new Dictionary<string, object>
                {
                    ["t"] = state.T,
                    ["light"] = state.Light,
                    ["workload"] = state.Workload.Label,
                    ["effort"] = state.Effort.Label,
                    ["attention"] = state.Attention.Label,
                    ["presence"] = state.Presence.Label,
                    ["drowsiness"] = state.Drowsiness.Label,
                    ["x"] = state.Gaze?.X,
                    ["region"] = gaze.Region,
                    ["entered"] = entered,
                    ["oldest_s"] = oldestS,
                    ["error"] = gaze.Connected ? gaze.Error : null,
                    ["dropped_samples"] = (double)gaze.DroppedSamples,
                }));
            }
        }
    }
}
