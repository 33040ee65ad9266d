// Made-up records, laid out as instruments export theirs.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "data/reading.h"

namespace retrodict::impl {
namespace {

/// The export reads as `expected`, and so does the table that `init` takes with no names to go by.
void expect_export(const std::string& content, const Usage::Names& names, const char* expected) {
  EXPECT_EQ(digest(content, {}, names), expected);
  const Table named = read(content, {}, names), largest = read(content);
  EXPECT_EQ(named.doubts, std::vector<std::string>{});
  EXPECT_EQ(largest.lines, named.lines);
  for (const std::string& name : names) EXPECT_NE(find_column(largest, name), nullptr) << name;
}

TEST(Instruments, PlateReader) {
  const std::string content =
      "\nVersion\t3.1\n\nDate\t3/14/2024\nTime\t9:15:02 AM\nReader:\tOne\n\nProcedure\n\n"
      "Start\tRuntime 36:00:00, Interval 12:00:00\n\tWavelengths:  600\n\n"
      "Layout\n\t1\t2\t3\nA\tSPL1\tSPL2\tBLK\nB\tSPL3\tSPL4\tBLK\n\n600\n\n"
      "\tTime\tT° 600\tA1\tA2\n\t0:00:00\t37.0\t0.1\t0.2\n\t12:00:00\t37.0\t0.3\t0.4\n"
      "\t24:00:00\t37.0\t0.5\t0.6\n\t36:00:00\t37.0\t0.7\t0.8\n\n"
      "Results\n\t1\t2\t3\nA\t0.52\t0.61\t0.02\tMax V [600]\n\t4:10:00\t4:20:00\t?????\tLag "
      "[600]\n";
  expect_export(content, {"Time", "A1"}, "Time=0 0.5 1 1.5;A1=0.1 0.3 0.5 0.7");
}

TEST(Instruments, PlateReaderWithDaysAndAnEndMark) {
  expect_export(
      "##BLOCKS= 1\nPlate:\tPlate1\t1.3\tTimeFormat\tKinetic\tAbsorbance\tRaw\tFALSE\t3\n"
      "Time\tTemperature(°C)\tA1\tA2\t\n00:00:00\t30.0\t0.1\t0.2\t\n18:00:00\t30.1\t0.3\t0.4\t\n"
      "1.12:00:00\t30.0\t0.5\t0.6\t\n\n~End\nOriginal Filename: growth; Date Last Saved: "
      "3/14/2024\n",
      {"Time", "A2"}, "Time=0 0.75 1.5;A2=0.2 0.4 0.6");
}

TEST(Instruments, StreamGauge) {
  expect_export(
      "# Gauge record\n#    TS   parameter   Description\n#  1   00060   datetime and flow\n#\n"
      "agency\tsite\tdatetime\tflow\tflow_cd\n5s\t15s\t20d\t14n\t10s\n"
      "X\t0123\t2021-01-05\t820\tA\nX\t0123\t2021-01-06\t\tP\nX\t0123\t2021-01-07\t676\tA\n",
      {"datetime", "flow"}, "datetime=0 1 2;flow=820 nan 676");
}

TEST(Instruments, DataLogger) {
  expect_export(
      "\"TOA5\",\"Mast\",\"Logger\",\"1234\",\"Std.32\",\"CPU:met\",\"5678\",\"Hourly\"\n"
      "\"TIMESTAMP\",\"RECORD\",\"BattV\",\"AirT\"\n\"TS\",\"RN\",\"Volts\",\"Deg C\"\n"
      "\"\",\"\",\"Min\",\"Avg\"\n\"2024-03-14 18:00:00\",0,12.5,8.5\n"
      "\"2024-03-14 24:00:00\",1,12.4,\"NAN\"\n\"2024-03-15 06:00:00\",2,12.4,3.5\n",
      {"TIMESTAMP", "AirT"}, "TIMESTAMP=0 0.25 0.5;AirT=8.5 nan 3.5");
}

TEST(Instruments, TemperatureLogger) {
  expect_export(
      "\"Plot Title: pond\"\n\"#\",\"Date Time\",\"Temp (°C)\",\"Stopped\"\n"
      "1,03/14/24 06:00:00 PM,20.1,\n2,03/15/24 12:00:00 AM,19.5,\n3,03/15/24 06:00:00 "
      "AM,,Logged\n",
      {"Date_Time", "Temp"}, "Date_Time=0 0.25 0.5;Temp=20.1 19.5 nan");
}

TEST(Instruments, PotentiostatWithTaggedDetails) {
  const std::string content =
      "EXPLAIN\nTAG\tCV\nTITLE\tLABEL\tCyclic Voltammetry\tTest Identifier\n"
      "VINIT\tPOTEN\t1.0E-001\tF\tInitial E (V)\nSCANRATE\tQUANT\t1.0E+002\tScan Rate (mV/s)\n"
      "OCVCURVE\tTABLE\t2\n\tPt\tT\tVf\tVm\tOver\n\t#\ts\tV vs. Ref.\tV\tbits\n"
      "\t0\t0.25\t0.11\t0.11\t..........\n\t1\t0.5\t0.12\t0.12\t..........\n"
      "EOC\tQUANT\t0.12\tOpen Circuit (V)\nCURVE\tTABLE\n\tPt\tT\tVf\tIm\tOver\n\t#\ts\tV vs. "
      "Ref.\tA\tbits\n"
      "\t0\t0.1\t0.2\t1E-006\t..........\n\t1\t0.2\t0.3\t2E-006\t..........\n"
      "\t2\t0.3\t0.4\t4E-006\t..........\nEXPERIMENTABORTED\tTOGGLE\tT\tExperiment Aborted\n";
  expect_export(content, {"Vf", "Im"}, "Vf=0.2 0.3 0.4;Im=1e-06 2e-06 4e-06");
  EXPECT_EQ(digest(content, {}, {"T", "Vm"}), "T=0.25 0.5;Vm=0.11 0.12");
  expect_message(content, {":7:", "line 13", "skip = \"11-17\"", "skip = \"1-10\""}, {},
                 {"T", "Vf"});
  EXPECT_EQ(digest(content, {{"skip", text("1-10")}}, {"T", "Vf"}), "T=0.1 0.2 0.3;Vf=0.2 0.3 0.4");
}

TEST(Instruments, PotentiostatWithLongDetails) {
  std::string content = "ASCII FILE\nNb header lines : 304\n\n";
  for (int k = 0; k < 300; ++k) content += fmt::format("setting{}        0,000     1,000\n", k);
  content += "mode\ttime/s\tEwe/V\t<I>/mA\t\n2\t0,5\t1,5E-001\t2,5\n2\t1,0\t2,5E-001\t3,5\n";
  EXPECT_EQ(digest(content, {}, {"Ewe_V", "I_mA"}), "Ewe_V=0.15 0.25;I_mA=2.5 3.5");
}

TEST(Instruments, PotentiostatWithResultsAbove) {
  expect_export(
      "Mar. 14, 2024   10:15:02\nCyclic Voltammetry\n\nInit E (V) = 0.5\nScan Rate (V/s) = 0.1\n\n"
      "Results:\nEp = 0.21V\n\nPotential/V, Current/A\n\n0.5, 1e-6\n0.4, 2e-6\n0.3, 5e-6\n",
      {"Potential_V", "Current_A"}, "Potential_V=0.5 0.4 0.3;Current_A=1e-06 2e-06 5e-06");
}

TEST(Instruments, Buoy) {
  expect_export(
      "#YY  MM DD WSPD  WVHT\n#yr  mo dy m/s      m\n2024 03 14  5.5  1.25\n2024 03 15  7.5  "
      "2.50\n",
      {"WSPD", "WVHT"}, "WSPD=5.5 7.5;WVHT=1.25 2.5");
}

TEST(Instruments, Spectrophotometer) {
  expect_export(
      "Sample 1,,\nWavelength (nm),Abs,\n500,0.1,\n499,0.2,\n498,0.4,\n\nSample 1\n"
      "Collection Time: 3/14/2024\nScan Rate (nm/min),600\nBeam Mode,Double\nInterval (nm),1\n",
      {"Wavelength", "Abs"}, "Wavelength=500 499 498;Abs=0.1 0.2 0.4");
}

TEST(Instruments, AcquisitionCardWithDetailsOfTheSameWidth) {
  expect_export(
      "Measurement\t\nWriter_Version\t2\nSeparator\tTab\nDate\t2024/03/"
      "14\n***End_of_Header***\t\n\n"
      "Channels\t1\nSamples\t4\nY_Unit_Label\tVolts\nDelta_X\t0.5\n***End_of_Header***\t\n"
      "X_Value\tVoltage\tComment\n0\t1.5\n0.5\t1.6\n1\t1.8\n1.5\t2.1\n2\t2.2\n",
      {"X_Value", "Voltage"}, "X_Value=0 0.5 1 1.5 2;Voltage=1.5 1.6 1.8 2.1 2.2");
}

TEST(Instruments, TensileTester) {
  expect_export(
      "Results Table 1\n,Maximum Force,Modulus\n,(N),(MPa)\n1,\"512.5\",\"2100\"\n\n"
      "Time,Displacement,Force\n(s),(mm),(N)\n\"0\",\"0\",\"0.5\"\n\"1\",\"0.1\",\"20\"\n\"2\",\"0."
      "2\",\"41\"\n",
      {"Displacement", "Force"}, "Displacement=0 0.1 0.2;Force=0.5 20 41");
}

TEST(Instruments, GasAnalyserWithGroupsAboveTheNames) {
  EXPECT_EQ(digest("[Header]\nOxygen\t21\n[Data]\nSys\tGasEx\tGasEx\nobs\tA\tCi\n\tµmol m-2 "
                   "s-1\tµmol mol-1\n"
                   "1\t5.5\t100\n2\t9.5\t200\n",
                   {}, {"A", "Ci"}),
            "A=5.5 9.5;Ci=100 200");
}

TEST(Instruments, ReportInFixedColumns) {
  expect_export(
      "RUN 12   14 MARCH\n\n  Time (s)   Bath temp   Signal\n  --------   ---------   ------\n"
      "       0.0        20.5     1.25\n       1.0                 2.50\n       2.0        20.7    "
      " 3.75\n"
      "End of the run\n",
      {"Time", "Signal"}, "Time=0 1 2;Signal=1.25 2.5 3.75");
}

TEST(Instruments, OscilloscopeWithSettingsBesideTheUnits) {
  EXPECT_EQ(digest("X,CH1,Start,Increment,\nSequence,Volt,-6e-03,1e-05\n0,1.5,\n1,2.5,\n", {},
                   {"X", "CH1"}),
            "X=0 1;CH1=1.5 2.5");
}

TEST(Instruments, LoggerWithDetailsOfEachChannel) {
  EXPECT_EQ(digest("Time,CH1\nSerial,123456\nUnit,V\n0,+ 1.5\n1,-  2.5\n", {}, {"Time", "CH1"}),
            "Time=0 1;CH1=1.5 -2.5");
  EXPECT_EQ(digest("dose,y\nblank,1\nsham,NA\n1,3\n", {}, {"y"}), "y=1 nan 3");
}

TEST(Instruments, RheometerWithAnEmptyRowAboveTheUnits) {
  expect_export(
      "Project:\tgel\n\nInterval data:\tPoint No.\tShear Rate\tShear Stress\n\t\t\t\n"
      "\t\t[1/s]\t[Pa]\n\t1\t0.1\t2.5\n\t2\t0.2\t4.5\n",
      {"Shear_Rate", "Shear_Stress"}, "Shear_Rate=0.1 0.2;Shear_Stress=2.5 4.5");
}

TEST(Instruments, SpectrometerWithNoHeader) {
  const Options none = {{"header", ConfigNode::of_flag(false)}};
  const Usage::Names names = {"column1", "column2"};
  const char* content = "TITLE\tdye\nNPOINTS\t2\n\nXYDATA\n400\t0.5\n401\t0.75\nEnd of data\n";
  EXPECT_EQ(digest(content, none, names), "column1=400 401;column2=0.5 0.75");
  expect_parts(read(content, none, names).notes.at(0), {":4:", "'XYDATA'", "starts"});
  expect_message("Begin\n400\t0.5\n401\t0.75\n", {"header = false"}, {}, names);
  expect_message("lost,lost\n1,2\n3,4\n", {":1:", "'lost'"}, none, names);
}

TEST(Instruments, TestRigThatRepeatsItsTitle) {
  EXPECT_EQ(digest("Acquisition\t\t\tTime:\t1.5\nt\tF\tu\ns\tN\tmm\n0\t5\t0.1\n\n"
                   "Acquisition\t\t\tTime:\t2.5\nt\tF\tu\ns\tN\tmm\n1\t6\t0.2\n",
                   {}, {"F", "u"}),
            "F=5 6;u=0.1 0.2");
  EXPECT_EQ(digest("TABLE NO. 1\nID t y\n1 0 5\nTABLE NO. 1\nID t y\n1 1 6\n", {}, {"t", "y"}),
            "t=0 1;y=5 6");
}

TEST(Instruments, WeatherStationWithRemarks) {
  const char* content = "mm   tmax   sun\n 1    7.5   ---\n 2    8.5  60.1  Provisional\n";
  EXPECT_EQ(digest(content, {}, {"mm", "tmax"}), "mm=1 2;tmax=7.5 8.5");
  expect_parts(doubts(content, {"mm", "tmax"}), {":3:", "'Provisional'"});
  expect_message("y town\n1 Bonn\n2 New York\n", {":3:", "3 cells"}, {}, {"y", "town"});
}

TEST(Instruments, ThermalAnalyserWithItsNamesInComments) {
  expect_export(
      "#KIND:single run\n#MASS /mg:10,5\n\n##Temp./°C;Time/min;Mass/%\n"
      " 25,00000;  0,00000;100,00\n 35,00000;  1,00000;99,50\n 45,00000;  2,00000;98,25\n",
      {"Time_min", "Mass"}, "Time_min=0 1 2;Mass=100 99.5 98.25");
}

TEST(Instruments, ChromatographWithPeaksAboveTheTrace) {
  EXPECT_EQ(digest("[Peaks]\n# of Peaks\t2\nPeak#\tR.Time\tArea\n1\t0.5\t120\n2\t1.5\t45\n\n"
                   "[Trace]\nInterval(msec)\t500\nR.Time (min)\tIntensity\n0.0\t3\n0.5\t90\n\n"
                   "[Pump]\nInterval(msec)\t1000\n",
                   {}, {"R_Time", "Intensity"}),
            "R_Time=0 0.5;Intensity=3 90");
}

TEST(Header, ThatRunsDownAColumnIsNamed) {
  const Usage::Names names = {"Time", "A1"};
  expect_message("Mode,Absorbance\n\nCycle,1,2,3\nTime [s],0,60,120\nA1,0.1,0.2,0.4\n",
                 {":4:", "'Time [s]'", "line 5", "transpose"}, {}, names);
  expect_message("Time,0,60,120\nB1,0.1,0.1,0.1\nA1,0.1,0.2,0.4\n", {":1:", "line 3"}, {}, names);

  const char* listed =
      "Sig1\tTime (min)\nSig2\tT (°C)\nSig3\tA1\nDate\t2024-03-14\nData\n0\t25\t0.1\n1\t26\t0.2\n";
  expect_message(listed, {":1:", "line 3", "header = false"}, {}, names);
  const Options by_position = {
      {"header", ConfigNode::of_flag(false)},
      {"columns", table_of({{"Time", text("column1")}, {"A1", text("column3")}})}};
  EXPECT_EQ(digest(listed, by_position, names), "Time=0 1;A1=0.1 0.2");
}

TEST(Header, IsNotSoughtAmongLabelsThatTheProblemAlsoUses) {
  EXPECT_EQ(digest("state,y\nS,9\nI,1\n", {}, {"y", "S", "I"}), "y=9 1");
  EXPECT_EQ(digest("state,y\nS,9\nI,1\n", {}, {"state", "S", "I"}), "state=S I");
  EXPECT_EQ(digest("state\nS\nI\n", {}, {"state", "S", "I"}), "state=S I");
}

TEST(Header, MayFollowAMarker) {
  for (const char* marker : {"%", ";", "//", "~A", "#Fields:", "# Columns:"}) {
    EXPECT_EQ(digest(fmt::format("{} x y z\n1 2 5\n3 4 6\n5 6 7\n", marker), {}, {"x", "y"}),
              "x=1 3 5;y=2 4 6")
        << marker;
  }
  EXPECT_EQ(digest("% x y\n5 1 2\n6 3 4\n", {}, {"x", "y"}), "x=1 3;y=2 4");
}

TEST(Header, IsTheLineThatHoldsTheNames) {
  for (const char* content : {
           "Where,What\nx,y\n1,2\n3,4\n",
           "y,\nx,y\n1,2\n3,4\n",
           "y against x\nx y\n1 2\n3 4\n",
           "# y against x\n# x y\n1 2\n3 4\n",
           "# x,y\nx,y\n1,2\n3,4\n",
           "x,5\ny,6\nx,y\n1,2\n3,4\n",
           "x,y\nfloat,double\nfirst thing,second thing\n1,2\n3,4\n",
           "x,y\ns,1\n1,2\n3,4\n",
           "x,y\ns,m\n1,2\n\nx,y\ns,m\n3,4\n",
           "x,y\r\r\ns,m\r\r\n1,2\r\r\n3,4\r\r\n",
           "x,y\n1,2\n\n3,4\n\nPoints,2\n",
           "x,y\n1,2\n3,4\n\nu,v\n5,6\n7,8\n9,0\n",
           "u,v\n5,6\n7,8\n9,0\n\nx,y\n1,2\n3,4\n",
           "u,v,w\n5,6,7\n7,8,9\nx,y\n1,2\n3,4\n",
           "x,y\n1,2\n3,4\nu,v,w\n5,6,7\n7,8,9\n",
           "x,y,,well,slope\n1,2,,A,5\n3,4,,Mean,6\n,,,B,7\n",
           "well,slope,,x,y\nA,5,,1,2\nTotal,6,,3,4\nB,7\n",
           "x,y\n1,2,,Mean,3\n3,4,,SD,1.4\n",
       }) {
    EXPECT_EQ(digest(content, {}, {"x", "y"}), "x=1 3;y=2 4") << content;
  }
  EXPECT_EQ(digest("Scan 1,Sample\n400,450\n1,2\n3,4\n", {}, {"x450"}), "x450=2 4");
  EXPECT_EQ(digest("a,b\nt,1_b\n1,2\n", {{"columns", table_of({{"y", text("1_b")}})}}, {"y"}),
            "y=2");
}

TEST(Header, IsNoRowOfData) {
  EXPECT_EQ(digest("ok,y\ny,1\nn,2\ny,3\n", {}, {"y"}), "y=1 2 3");
  EXPECT_EQ(digest("a,b\nt,1\nf,2\nt,3\n", {}, {"t", "column2"}), "");
  EXPECT_EQ(read("a,b\nt,1\nf,2\nt,3\n", {}, {"t", "column2"}).lines, (Indices{2, 3, 4}));
}

TEST(Shape, KeepsAFaultyRowForItsFaultToBeNamed) {
  expect_message("site,y\nA,1\nB,lost\nC,3\n", {":3:", "'lost'"}, {}, {"y"});
  expect_message("site,y\nA,1\nB,2\n\nC,lost\nD,3\n", {":5:", "'lost'"}, {}, {"y"});
  expect_message("site,y\nA,1\nB,2\nC,lost\n", {":4:", "'lost'"}, {}, {"y"});
  expect_message("site,y\nA,BLQ\nB,2\nC,3\n", {":2:", "'BLQ'"}, {}, {"y"});
  expect_message("x,y\n1,2\nrestarted\n3,4\n", {":3:", "'restarted'"}, {}, {"x", "y"});
}

TEST(Shape, GoesOnAcrossGapsSubtitlesAndLabels) {
  EXPECT_EQ(digest("g,y\nA,1\n\nSecond day\ng,y\nB,2\n", {}, {"y"}), "y=1 nan 2");
  EXPECT_EQ(digest("g,y\ncontrol,1\n1,2\n2,3\n\nsham,4\nsham,5\n", {}, {"y"}), "y=1 2 3 4 5");
  EXPECT_EQ(digest("x,y\n1,2\n\n3,\n4,5\n\n6,NA\n", {}, {"x", "y"}), "x=1 3 4 6;y=2 nan 5 nan");
  expect_parts(doubts("n,y\n1,2\n2,3\n\nPoints,2\n", {"y"}), {":5:", "skip"});
}

TEST(Shape, IsNotSetByColumnsThatNothingUses) {
  EXPECT_EQ(digest("y,note\n1,7\n,\n\n,redo\n2,redo\n", {}, {"y"}), "y=1 nan 2");
  EXPECT_EQ(digest("dose,Y,seen\nb,1,y\n2,2,n\n\nsham,3,y\n", {}, {"Y", "y"}), "Y=1 2 3");
  EXPECT_EQ(digest("y,x\nmg,s\n,1\n\n5,2\n", {}, {"y"}), "y=nan 5");
}

TEST(Shape, SaysWhereTheTableEnded) {
  expect_parts(read("x,y\n1,2\n3,4\n\nu,v\n5,6\n", {}, {"x", "y"}).notes.at(0),
               {":5:", "'u'", "ends"});
}

RC_GTEST_PROP(Header, IsFoundAmongAnyDetailsUnitsAndOtherTables, ()) {
  const auto some = [](const std::vector<std::string>& parts) {
    const auto chosen = *rc::gen::resize(
        4, rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(parts)));
    return fmt::format("{}", fmt::join(chosen, ""));
  };
  const std::vector<std::string> others = {"Run 12\n",
                                           "Operator,Ann\n",
                                           "Gain,2\n",
                                           "t,09:15\n",
                                           "\n",
                                           "# t and y\n",
                                           "well,peak,area\nA,1,2\nB,3,4\n",
                                           "Saved,2024-03-01,by,Bo\n"};
  std::string content =
      some(others) + "t,flag,y\n" + some({"s,,mV\n", "float,text,float\n", "8n,1s,8n\n"});
  content += "0.5,a,10\n1.5,b,\n" + some({"\n", "# paused\n"}) + "2.5,c,30\n\n" + some(others);
  std::ranges::replace(content, ',', *rc::gen::element(',', ';', '\t', '|'));
  RC_LOG(content);
  RC_ASSERT(digest(content, {}, {"t", "y"}) == "t=0.5 1.5 2.5;y=10 nan 30");
}

}  // namespace
}  // namespace retrodict::impl
